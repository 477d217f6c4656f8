"""The parts that a recording travels as. Only a few of one job's are in flight at once."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Table, bindparam, case, delete, func, insert, select, update

from ..messages import Message
from . import jobs, schema
from .database import Record, Transaction
from .schema import lanes, parts


def _count_delivery(table: Table) -> Any:
    again = table.c.stage == bindparam("topic")
    counted = update(table).values(stage=bindparam("topic"), deliveries=case((again, table.c.deliveries + 1), else_=1))
    return counted.returning(table.c.deliveries)


_OWN = parts.c.job_seq == bindparam("job")
_THIS = (_OWN, parts.c.number == bindparam("part"))
_PART = select(parts.c.state, parts.c.key).where(*_THIS)
_ADD, _CHANGE = insert(parts), update(parts).where(*_THIS)
_SENT = select(func.count()).where(_OWN, parts.c.state == "sent")
_WAITING = select(parts).where(_OWN, parts.c.state == "waiting").order_by(parts.c.number).limit(bindparam("room"))
_KEYS = select(parts.c.key).where(_OWN).order_by(parts.c.number)
_DELIVER_PART = _count_delivery(parts).where(*_THIS)
_DELIVER_WHOLE = _count_delivery(lanes).where(lanes.c.job_id == bindparam("job"))
_CHANGE_JOB = update(schema.jobs).where(schema.jobs.c.seq == bindparam("job"))
_SEALED = select(schema.jobs.c.part_count).where(schema.jobs.c.seq == bindparam("job"))


def wanted(tx: Transaction, message: Message) -> Record | None:
    """The fence: the message's job, if that attempt is still running and that part is not done yet."""
    job = jobs.find(tx, message.job_id)
    if not (job and job.state == "running" and job.attempt == message.attempt):
        return None
    if message.part is None:
        return job
    part = tx.first(_PART, {"job": job.seq, "part": message.part})
    return job if part and part.state == "sent" else None


def count_delivery(tx: Transaction, job: Record, message: Message) -> int:
    """How many workers, this one included, have inherited the message and begun on it."""
    if message.part is None:
        return tx.run(_DELIVER_WHOLE, {"job": job.id, "topic": message.topic}).scalar() or 1
    return tx.run(_DELIVER_PART, {"job": job.seq, "part": message.part, "topic": message.topic}).scalar() or 1


def add(tx: Transaction, job: Record, number: int, key: str) -> None:
    """If a message is delivered twice, the second VAD finds the same parts, and its copies are swept away."""
    if not tx.first(_PART, {"job": job.seq, "part": number}):
        tx.run(_ADD, {"job_seq": job.seq, "number": number, "state": "waiting", "key": key})


def seal(tx: Transaction, job: Record, count: int, duration: float, warnings: list[str]) -> None:
    tx.run(_CHANGE_JOB, {"job": job.seq, "part_count": count, "duration": duration, "warnings": warnings})


def finish(tx: Transaction, job: Record, number: int, words_key: str) -> str:
    """Returns the key of the part's speech, which is no longer needed."""
    speech_key: str = tx.run(_PART, {"job": job.seq, "part": number}).one().key
    tx.run(_CHANGE, {"job": job.seq, "part": number, "state": "done", "key": words_key})
    return speech_key


def spent(job: Record, **seconds: float) -> dict[str, float]:
    earlier: dict[str, float] = job.stage_seconds
    return earlier | {stage: earlier.get(stage, 0) + more for stage, more in seconds.items()}


def spend(tx: Transaction, job: Record, **seconds: float) -> None:
    tx.run(_CHANGE_JOB, {"job": job.seq, "stage_seconds": spent(job, **seconds)})


def advance(tx: Transaction, job: Record, after: Message, in_flight: int) -> list[Message]:
    """The next parts, as far as there is room. Whoever completes a sealed set gets the message that joins it."""
    own, following = {"job": job.seq}, replace(after, part=None, key="", acoustic_seconds=0)
    sent = tx.run(_SENT, own).scalar_one()
    if ready := tx.all(_WAITING, own | {"room": max(0, in_flight - sent)}):
        for part in ready:
            tx.run(_CHANGE, own | {"part": part.number, "state": "sent", "stage": None})
        return [replace(following, topic="speech", part=part.number, key=part.key) for part in ready]
    return [replace(following, topic="words")] if not sent and tx.run(_SEALED, own).scalar() is not None else []


def resume(tx: Transaction, job: Record) -> None:
    """For a new attempt. Parts that earlier ones finished are kept, if the VAD got as far as sealing them."""
    own = {"job": job.seq}
    if job.part_count is None:
        tx.run(delete(parts).where(_OWN), own)
    else:
        tx.run(update(parts).where(_OWN, parts.c.state == "sent").values(state="waiting"), own)


def keys(tx: Transaction, job: Record) -> list[str]:
    return list(tx.run(_KEYS, {"job": job.seq}).scalars())


def count_done(tx: Transaction, job: Record) -> int:
    return int(tx.run(select(func.count()).where(parts.c.job_seq == job.seq, parts.c.state == "done")).scalar_one())
