"""Job states. Every change of state goes through here, which keeps the tallies true."""

from collections import Counter
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, select, update

from .database import SCHEDULER, Record, Transaction
from .schema import STATES as STATES
from .schema import State as State
from .schema import jobs, tallies

UNFINISHED: tuple[State, ...] = ("queued", "paused", "running", "retrying")

_MOVE_ONE = update(jobs).where(jobs.c.seq == bindparam("which"), jobs.c.state == bindparam("old"))
_COUNTS = select(*(func.sum(tallies.c[state]) for state in STATES)).where(
    tallies.c.business_id == bindparam("business")
)
_QUEUED = select(tallies.c.business_id, func.sum(tallies.c.queued)).group_by(tallies.c.business_id)


def move(tx: Transaction, business_id: int, which: ColumnElement[bool], old: State, new: State, **values: Any) -> int:
    """Move those of a business's jobs that match and are in state `old`. Returns how many."""
    matching = (jobs.c.business_id == business_id, jobs.c.state == old, which)
    moved = tx.run(update(jobs).where(*matching).values({"state": new, "retry_at": None, **values})).rowcount
    _moved(tx, business_id, old, new, moved)
    return moved


def move_each(tx: Transaction, new: State, *moves: tuple[Record, dict[str, Any]]) -> None:
    """Move jobs that this transaction has locked, each with its own values for the same columns."""
    rows = [{"which": job.seq, "old": job.state, "state": new, "retry_at": None} | values for job, values in moves]
    if tx.run(_MOVE_ONE, rows).rowcount != len(rows):
        raise RuntimeError("a job changed state between being read and being moved")
    for job, _ in moves:
        _moved(tx, job.business_id, job.state, new, 1)


def _moved(tx: Transaction, business_id: int, old: State, new: State, count: int) -> None:
    if count:
        tally(tx, business_id, old, -count)
        tally(tx, business_id, new, count)
        tx.wakes.add(SCHEDULER)


def tally(tx: Transaction, business_id: int, state: State, change: int) -> None:
    tx.tallies[business_id][state] += change


def counts(tx: Transaction, business_id: int, batch: str | None = None) -> dict[State, int]:
    if batch is None:
        stored, pending = tx.run(_COUNTS, {"business": business_id}).one(), tx.tallies.get(business_id, Counter())
        return {state: int(count or 0) + pending[state] for state, count in zip(STATES, stored, strict=True)}
    in_batch = (jobs.c.business_id == business_id, jobs.c.batch == batch)
    query = select(jobs.c.state, func.count()).where(*in_batch).group_by(jobs.c.state)
    return dict.fromkeys(STATES, 0) | {row[0]: row[1] for row in tx.all(query)}


def queued_by_business(tx: Transaction) -> Counter[int]:
    return +Counter(
        {owner: int(count) + tx.tallies.get(owner, Counter())["queued"] for owner, count in tx.all(_QUEUED)}
    )
