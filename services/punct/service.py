"""Join a job's parts, run the text stages and finish the job."""

from functools import cache, lru_cache

from voxlane.pipeline import Outcome
from voxlane.search.bias import Bias
from voxlane.search.patterns import spell_phrases
from voxlane.text.writer import Writer
from voxlane.transcriber import assemble

from ..common.catalog import ServedModel, units_of
from ..common.ledger import attempts, parts
from ..common.ledger.database import Record, Transaction
from ..common.payloads import DECODED
from ..common.phrases import PhraseKeys, pinned, read_phrases
from ..common.platform import Platform
from ..common.worker import Stage, Work

writer = cache(Writer)


def handle(work: Work) -> None:
    job, language = work.job, work.model.language
    with work.platform.ledger.read(still=False) as tx:
        keys = parts.keys(tx, job)
    decoded = [segment for key in keys for segment in DECODED.validate_json(work.platform.objects.get(key))]
    unspelt = _unspelt(work.platform, work.model, PhraseKeys.of(job))
    spoken = assemble(Outcome(job.duration, job.warnings, decoded), unspelt, language)
    text_stages = writer(language, punct=job.options["punct"], itn=job.options["itn"])
    transcript = text_stages.write(spoken, redact=job.options["redact"])
    key = work.store("transcript", transcript.to_json().encode(), durable=True)

    def finish(tx: Transaction, job: Record) -> None:
        attempts.succeed(tx, job, key, stage_seconds=parts.spent(job, punct=work.seconds))

    work.record(finish, key)


@lru_cache(maxsize=256)
def _unspelt(platform: Platform, model: ServedModel, keys: PhraseKeys) -> Bias:
    """The warnings about phrases that the model cannot spell, found without loading it or the language model."""
    with pinned():
        hotwords, slots = read_phrases(platform.objects, keys)
    lists = [("hotword", hotwords), *((f"{slot.upper()} name", names) for slot, names in slots.items())]
    if not (hotwords or slots):
        return Bias()
    units = units_of(platform.catalog.card(model))
    return Bias(warnings=tuple(w for what, one in lists for w in spell_phrases(one, units, model.language, what)[1]))


STAGE = Stage("words", handle, businesses_at_once=8)
