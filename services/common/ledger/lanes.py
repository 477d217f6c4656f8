"""Lanes. One is the right to have one recording in progress, and is fenced by that job's attempt number."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, delete, insert, select, update

from .database import SCHEDULER, Record, Transaction
from .schema import lanes

FREE = dict.fromkeys(("job_id", "holder_id", "attempt", "acquired_at", "heartbeat_at"))


def every(tx: Transaction) -> Sequence[Record]:
    return tx.all(select(lanes))


def held_by(tx: Transaction, business_id: int) -> Sequence[Record]:
    return tx.all(select(lanes).where(lanes.c.holder_id == business_id))


def fit_to_quota(tx: Transaction, business_id: int, quota: int) -> None:
    """Make lanes 0 to quota - 1 exist and be online. A running lane keeps its job, whichever way it goes."""
    own = lanes.c.owner_id == business_id
    wanted = lanes.c.number < quota
    tx.run(update(lanes).where(own, lanes.c.online != wanted).values(online=wanted))
    tx.run(delete(lanes).where(own, ~lanes.c.online, lanes.c.job_id.is_(None)))
    if missing := set(range(quota)) - set(tx.run(select(lanes.c.number).where(own)).scalars()):
        tx.connection.execute(insert(lanes), [{"owner_id": business_id, "number": n, "online": True} for n in missing])
        tx.wakes.add(SCHEDULER)


def acquire(tx: Transaction, lane: Record, job: Record, attempt: int) -> bool:
    """Fails if the lane has been taken, or gone offline, since it was read."""
    free = (lanes.c.owner_id == lane.owner_id, lanes.c.number == lane.number, lanes.c.online, lanes.c.job_id.is_(None))
    holder = {"job_id": job.id, "holder_id": job.business_id, "attempt": attempt}
    taking = update(lanes).where(*free).values(**holder, acquired_at=tx.now, heartbeat_at=tx.now, announced=False)
    return bool(tx.run(taking).rowcount)


def release(tx: Transaction, job_id: str, attempt: int) -> None:
    tx.run(delete(lanes).where(_holding(job_id, attempt), ~lanes.c.online))
    tx.run(update(lanes).where(_holding(job_id, attempt)).values(FREE))
    tx.wakes.add(SCHEDULER)


def touch(tx: Transaction, job_id: str, attempt: int) -> None:
    tx.run(update(lanes).where(_holding(job_id, attempt)).values(heartbeat_at=tx.now))


def mark_announced(tx: Transaction, job_id: str, attempt: int) -> None:
    tx.run(update(lanes).where(_holding(job_id, attempt)).values(announced=True))


def _holding(job_id: str, attempt: int) -> ColumnElement[bool]:
    return and_(lanes.c.job_id == job_id, lanes.c.attempt == attempt)
