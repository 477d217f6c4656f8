"""The parts that a recording travels as. Only a few of one job's are in flight at once."""

from sqlalchemy import func, insert, select, update

from ..messages import Message
from . import lanes
from .database import Record, Transaction
from .schema import jobs, parts


def wanted(tx: Transaction, message: Message) -> Record | None:
    """The fence: the message's job, if that attempt is still running and that part is not done yet."""
    current = (jobs.c.id == message.job_id, jobs.c.state == "running", jobs.c.attempt == message.attempt)
    job = tx.first(select(jobs).where(*current))
    if job and message.part is not None:
        sent = (parts.c.job_seq == job.seq, parts.c.number == message.part, parts.c.state == "sent")
        return job if tx.first(select(parts.c.number).where(*sent)) else None
    return job


def add(tx: Transaction, job: Record, number: int, key: str) -> None:
    """If a message is delivered twice, the second VAD finds the same parts, and its copies are swept away."""
    if not tx.first(select(parts.c.number).where(parts.c.job_seq == job.seq, parts.c.number == number)):
        tx.run(insert(parts).values(job_seq=job.seq, number=number, state="waiting", key=key))


def seal(tx: Transaction, job: Record, count: int, duration: float, warnings: list[str]) -> None:
    tx.run(update(jobs).where(jobs.c.seq == job.seq).values(part_count=count, duration=duration, warnings=warnings))


def finish(tx: Transaction, job: Record, number: int, words_key: str) -> str:
    """Returns the key of the part's speech, which is no longer needed."""
    part = (parts.c.job_seq == job.seq, parts.c.number == number)
    speech_key: str = tx.run(select(parts.c.key).where(*part)).scalar_one()
    tx.run(update(parts).where(*part).values(state="done", key=words_key))
    return speech_key


def spend(tx: Transaction, job: Record, **seconds: float) -> None:
    spent = job.stage_seconds | {stage: job.stage_seconds.get(stage, 0) + more for stage, more in seconds.items()}
    tx.run(update(jobs).where(jobs.c.seq == job.seq).values(stage_seconds=spent))


def advance(tx: Transaction, job: Record, in_flight: int) -> list[Message]:
    """The next parts, as far as there is room. Whoever completes a sealed set gets the message that joins it."""
    lanes.touch(tx, job.id, job.attempt)
    own = parts.c.job_seq == job.seq
    sent = tx.run(select(func.count()).where(own, parts.c.state == "sent")).scalar_one()
    waiting = select(parts).where(own, parts.c.state == "waiting").order_by(parts.c.number)
    if following := tx.all(waiting.limit(max(0, in_flight - sent))):
        tx.run(update(parts).where(own, parts.c.number.in_([part.number for part in following])).values(state="sent"))
        return [Message("speech", job.business_id, job.id, job.attempt, part.number, part.key) for part in following]
    sealed = tx.run(select(jobs.c.part_count).where(jobs.c.seq == job.seq)).scalar_one() is not None
    return [Message("words", job.business_id, job.id, job.attempt)] if sealed and not sent else []


def keys(tx: Transaction, job: Record) -> list[str]:
    return list(tx.run(select(parts.c.key).where(parts.c.job_seq == job.seq).order_by(parts.c.number)).scalars())


def count_done(tx: Transaction, job: Record) -> int:
    return int(tx.run(select(func.count()).where(parts.c.job_seq == job.seq, parts.c.state == "done")).scalar_one())
