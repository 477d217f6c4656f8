"""Decode a job's audio, find its speech and send it on in parts."""

from collections.abc import Iterator
from itertools import count

from voxlane.acoustic.passages import Passage
from voxlane.audio import Recording, known_suffix
from voxlane.pipeline import find_passages
from voxlane.stopwatch import Stopwatch
from voxlane.vad.settings import Vad

from ..common.ledger import parts
from ..common.ledger.database import Record, Transaction
from ..common.messages import Message
from ..common.payloads import pack_speech
from ..common.worker import Stage, Work
from .fetch import fetch_audio

CHECK_EVERY_SECONDS = 0.5


def handle(work: Work) -> None:
    if work.job.part_count is not None:  # an earlier attempt found all the parts
        work.record(work.advance)
        return
    card = work.platform.catalog.card(work.model)
    rate, suffix = card.features.sample_rate, known_suffix(work.job.filename or "")
    numbers = count()
    with (
        work.platform.objects.local(work.job.audio_key or fetch_audio(work)) as file,
        Recording(file, rate, mix_channels=work.job.options["mix_channels"], name="audio" + suffix) as recording,
    ):
        for part in _parts(work, find_passages(recording, card, Vad.named(work.job.options["vad"]), Stopwatch())):
            number, key = next(numbers), work.store("speech", pack_speech(part))

            def add(tx: Transaction, job: Record, number: int = number, key: str = key) -> list[Message]:
                parts.add(tx, job, number, key)
                return work.advance(tx, job)

            work.record(add, key)

    def seal(tx: Transaction, job: Record) -> list[Message]:
        parts.seal(tx, job, next(numbers), recording.duration, recording.warnings)
        parts.spend(tx, job, vad=work.seconds)
        return work.advance(tx, job)

    work.record(seal)


def _parts(work: Work, steps: Iterator[list[Passage]]) -> Iterator[list[Passage]]:
    part: list[Passage] = []
    checked_at = work.seconds
    for passages in steps:
        if work.seconds - checked_at > CHECK_EVERY_SECONDS:
            checked_at = work.seconds
            work.check()  # or hours of silence would be read to the end after the job was erased
        for passage in passages:
            part.append(passage)
            if (
                sum(speech.end - speech.start for passage in part for speech in passage)
                >= work.platform.settings.part_seconds
            ):
                yield part
                part = []
    if part:
        yield part


STAGE = Stage("audio", handle, businesses_at_once=8)
