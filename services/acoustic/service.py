"""Encode one part."""

from dataclasses import replace

from voxlane.acoustic.passages import encode_passage

from ..common.payloads import pack_encoded, unpack_speech
from ..common.worker import Stage, Work


def handle(work: Work) -> None:
    model = work.platform.catalog.load(work.model)
    passages = unpack_speech(work.platform.objects.get(work.message.key))
    key = work.store("states", pack_encoded([s for passage in passages for s in encode_passage(model, passage)]))
    work.check(key)
    work.platform.bus.send(replace(work.message, topic="encoded", key=key, acoustic_seconds=work.seconds))


STAGE = Stage("speech", handle)
