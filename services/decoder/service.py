"""Search one part, with the language model and phrases that its job pinned."""

from voxlane.transcriber import decode_segment

from ..common.ledger import parts
from ..common.ledger.database import Record, Transaction
from ..common.messages import Message
from ..common.payloads import DECODED, unpack_encoded
from ..common.worker import Stage, Work
from .searches import search_for


def handle(work: Work) -> None:
    objects, message = work.platform.objects, work.message
    decoder, bias = search_for(work.platform, work.job)
    decoded = [decode_segment(decoder, bias, speech) for speech in unpack_encoded(objects.get(message.key))]
    key = work.store("words", DECODED.dump_json(decoded))
    spent = [message.key]

    def finish(tx: Transaction, job: Record) -> list[Message]:
        assert message.part is not None
        spent.append(parts.finish(tx, job, message.part, key))
        parts.spend(tx, job, acoustic=message.acoustic_seconds, decoder=work.seconds)
        return work.advance(tx, job)

    work.record(finish, key)
    objects.delete(*spent)


STAGE = Stage("encoded", handle)
