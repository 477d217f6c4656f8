"""Lanes. One is the right to have one recording in progress, and is fenced by that job's attempt number.

Only the holder of the SCHEDULER lock fills, adds or retires a lane. Whoever has a job's row may free the job's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import bindparam, delete, insert, select, update

from .database import SCHEDULER, Record, Transaction
from .schema import lanes

FREE = dict.fromkeys(("job_id", "holder_id", "attempt", "acquired_at", "heartbeat_at", "pool", "stage"))

_EVERY = select(lanes)
_THIS = (lanes.c.owner_id == bindparam("owner"), lanes.c.number == bindparam("which"))
_ACQUIRE = update(lanes).where(*_THIS, lanes.c.online, lanes.c.job_id.is_(None))
_HOLDING = (lanes.c.job_id == bindparam("job"), lanes.c.attempt == bindparam("fence"))
_RELEASE = update(lanes).where(*_HOLDING).values(FREE).returning(lanes.c.owner_id, lanes.c.number, lanes.c.online)
# A lane that is locked is being shown alive, or freed, by someone else. Waiting for it could deadlock.
_UNLOCKED = (
    select(lanes.c.job_id)
    .where(lanes.c.job_id.in_(bindparam("jobs", expanding=True)), lanes.c.attempt == bindparam("fence"))
    .with_for_update(skip_locked=True)
)
_TOUCH = update(lanes).where(lanes.c.job_id.in_(_UNLOCKED.correlate(None)))


class LaneTaken(Exception):
    """A lane was filled, or went offline, after it was read."""


def every(tx: Transaction) -> Sequence[Record]:
    return tx.all(_EVERY)


def held_by(tx: Transaction, business_id: int) -> Sequence[Record]:
    return tx.all(select(lanes).where(lanes.c.holder_id == business_id))


def fit_to_quota(tx: Transaction, business_id: int, quota: int) -> None:
    """Make lanes 0 to quota - 1 exist and be online. A running lane keeps its job, whichever way it goes."""
    tx.lock(SCHEDULER)
    own = lanes.c.owner_id == business_id
    wanted = lanes.c.number < quota
    tx.run(update(lanes).where(own, lanes.c.online != wanted).values(online=wanted))
    tx.run(delete(lanes).where(own, ~lanes.c.online, lanes.c.job_id.is_(None)))
    if missing := set(range(quota)) - set(tx.run(select(lanes.c.number).where(own)).scalars()):
        tx.run(insert(lanes), [{"owner_id": business_id, "number": n, "online": True} for n in missing])
        tx.wakes.add(SCHEDULER)


def acquire(tx: Transaction, takings: Sequence[tuple[Record, Record, str]]) -> None:
    """Give each job its lane, for its next attempt in its pool."""
    fresh = {"acquired_at": tx.now, "heartbeat_at": tx.now, "announced": False}
    rows = [
        {"owner": lane.owner_id, "which": lane.number, "pool": pool, **fresh}
        | {"job_id": job.id, "holder_id": job.business_id, "attempt": job.attempt + 1}
        for job, lane, pool in takings
    ]
    if tx.run(_ACQUIRE, rows).rowcount != len(rows):
        raise LaneTaken


def release(tx: Transaction, job_id: str, attempt: int) -> None:
    lane = tx.first(_RELEASE, {"job": job_id, "fence": attempt})
    if lane and not lane.online:
        tx.run(delete(lanes).where(*_THIS), {"owner": lane.owner_id, "which": lane.number})
    tx.wakes.add(SCHEDULER)


def touch(tx: Transaction, attempts: Iterable[tuple[str, int]]) -> None:
    """Show that these attempts, each a job's id and a number, have reached the bus and are alive."""
    by_number = defaultdict(list)
    for job_id, number in attempts:
        by_number[number].append(job_id)
    for number, job_ids in by_number.items():
        tx.run(_TOUCH, {"jobs": job_ids, "fence": number, "heartbeat_at": tx.now, "announced": True})
