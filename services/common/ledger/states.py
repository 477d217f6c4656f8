"""Job states. Every change of state goes through `move`, which keeps the tallies true."""

from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, func, select, update

from .database import SCHEDULER, Transaction
from .schema import jobs, tallies

State = Literal["queued", "paused", "running", "retrying", "done", "failed", "cancelled"]
STATES: tuple[State, ...] = get_args(State)
UNFINISHED: tuple[State, ...] = ("queued", "paused", "running", "retrying")


def move(tx: Transaction, business_id: int, which: ColumnElement[bool], old: State, new: State, **values: Any) -> int:
    """Move those of a business's jobs that match and are in state `old`. Returns how many."""
    matching = (jobs.c.business_id == business_id, jobs.c.state == old, which)
    moved = tx.run(update(jobs).where(*matching).values({"state": new, "retry_at": None, **values})).rowcount
    if moved:
        tally(tx, business_id, old, -moved)
        tally(tx, business_id, new, moved)
        tx.wakes.add(SCHEDULER)
    return moved


def tally(tx: Transaction, business_id: int, state: State, change: int) -> None:
    row = (tallies.c.business_id == business_id, tallies.c.state == state)
    tx.run(update(tallies).where(*row).values(jobs=tallies.c.jobs + change))


def counts(tx: Transaction, business_id: int, batch: str | None = None) -> dict[State, int]:
    if batch is None:
        query = select(tallies.c.state, tallies.c.jobs).where(tallies.c.business_id == business_id)
    else:
        in_batch = (jobs.c.business_id == business_id, jobs.c.batch == batch)
        query = select(jobs.c.state, func.count()).where(*in_batch).group_by(jobs.c.state)
    return dict.fromkeys(STATES, 0) | {row[0]: row[1] for row in tx.all(query)}
