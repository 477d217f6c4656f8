"""Moving jobs between a business's waiting, paused and failed queues, one at a time or by the batch."""

from typing import Literal

from sqlalchemy import ColumnElement, delete, insert, select, true

from ..problems import Problem
from . import attempts
from .database import Record, Transaction
from .schema import holds, jobs
from .states import UNFINISHED, State, move

Action = Literal["pause", "resume", "retry", "cancel"]

# For each action: the states it moves a job from, the state it moves it to, and the states in which it is already met.
ACTIONS: dict[Action, tuple[tuple[State, ...], State, tuple[State, ...]]] = {
    "pause": (("queued", "running", "retrying"), "paused", ("paused",)),
    "resume": (("paused",), "queued", ("queued", "running", "retrying")),
    "retry": (("failed", "cancelled", "retrying"), "queued", ("queued", "running")),
    "cancel": (UNFINISHED, "cancelled", ("cancelled",)),
}
AFRESH = {"failures": 0, "error": None, "finished_at": None}


def act(tx: Transaction, job: Record, action: Action) -> None:
    sources, target, already = ACTIONS[action]
    if job.live and action != "cancel":
        raise Problem("wrong_state", f"cannot {action} a live stream")
    if job.state in sources:
        attempts.end(tx, job, target, target, **(AFRESH if action == "retry" else {}))
    elif job.state not in already:
        raise Problem("wrong_state", f"cannot {action} a job that is {job.state}")


def pause(tx: Transaction, business_id: int, batch: str | None) -> int:
    """Live streams go on."""
    tx.lock_business(business_id)
    hold = {"business_id": business_id, "batch": batch or ""}
    if not tx.first(select(holds).filter_by(**hold)):
        tx.run(insert(holds).values(hold))
    own = (jobs.c.business_id == business_id, _within(batch), ~jobs.c.live)
    paused = 0
    # A job can slip from one state to another between these statements, so they repeat until none is left.
    while tx.first(select(jobs.c.seq).where(*own, jobs.c.state.in_(ACTIONS["pause"][0])).limit(1)):
        paused += move(tx, business_id, _within(batch), "retrying", "paused")
        paused += move(tx, business_id, _within(batch), "queued", "paused")
        for job in tx.all(select(jobs).where(*own, jobs.c.state == "running").with_for_update()):
            act(tx, job, "pause")
            paused += 1
    return paused


def resume(tx: Transaction, business_id: int, batch: str | None) -> int:
    tx.lock_business(business_id)
    tx.run(delete(holds).where(holds.c.business_id == business_id, true() if batch is None else holds.c.batch == batch))
    return move(tx, business_id, _within(batch), "paused", "queued")


def retry_failed(tx: Transaction, business_id: int, batch: str | None) -> int:
    """Jobs of a queue or batch that is paused join its paused jobs."""
    tx.lock_business(business_id)
    held = select(holds).where(
        holds.c.business_id == business_id, (holds.c.batch == "") | (holds.c.batch == jobs.c.batch)
    )
    which = _within(batch) & ~jobs.c.live
    paused = move(tx, business_id, which & held.exists(), "failed", "paused", **AFRESH)
    return paused + move(tx, business_id, which, "failed", "queued", **AFRESH)


def _within(batch: str | None) -> ColumnElement[bool]:
    return true() if batch is None else jobs.c.batch == batch
