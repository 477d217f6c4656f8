"""Join a job's parts, run the text stages and finish the job."""

from functools import cache

from voxlane.pipeline import Outcome
from voxlane.text.writer import Writer
from voxlane.transcriber import assemble

from ..common.ledger import attempts, parts
from ..common.ledger.database import Record, Transaction
from ..common.payloads import DECODED
from ..common.worker import Work
from ..decoder.searches import search_for

writer = cache(Writer)


def handle(work: Work) -> None:
    job, language = work.job, work.model.language
    with work.platform.ledger.read() as tx:
        keys = parts.keys(tx, job)
    decoded = [segment for key in keys for segment in DECODED.validate_json(work.platform.objects.get(key))]
    spoken = assemble(Outcome(job.duration, job.warnings, decoded), search_for(work)[1], language)
    text_stages = writer(language, punct=job.options["punct"], itn=job.options["itn"])
    transcript = text_stages.write(spoken, redact=job.options["redact"])
    key = work.store("transcript", transcript.to_json().encode(), durable=True)

    def finish(tx: Transaction, job: Record) -> None:
        parts.spend(tx, job, punct=work.seconds)
        attempts.succeed(tx, job, key)

    work.record(finish, key)
