"""Adding, finding and erasing jobs. Everything here is confined to one business."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, func, insert, select

from ..problems import Problem
from . import chores, lanes, schema
from .database import SCHEDULER, Record, Transaction
from .schema import events, holds, jobs, labels, parts
from .states import UNFINISHED, State, counts, tally

# A worker that was busy with a job when it was erased may still write an object, and then be killed.
LATE_SWEEP_SECONDS = 3600
DIGEST_LENGTH = 128

_FIND = select(jobs).where(jobs.c.id == bindparam("id"))
_FIND_LOCKED = {wait: _FIND.with_for_update(skip_locked=not wait) for wait in (True, False)}
_WITH_KEYS = select(jobs).where(
    jobs.c.business_id == bindparam("business"), jobs.c.idempotency_key.in_(bindparam("keys", expanding=True))
)
_HELD = select(holds).where(holds.c.business_id == bindparam("business"), holds.c.batch.in_(["", bindparam("batch")]))
_ADD, _ADD_LABEL = insert(jobs).returning(jobs), insert(labels)


def new_id() -> str:
    return "job_" + secrets.token_hex(12)


def _indexed(value: object) -> str:
    """A label as a query string has it. A long one is known by its digest: PostgreSQL indexes 2,704 bytes at most."""
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) < DIGEST_LENGTH else hashlib.sha512(text.encode()).hexdigest()


def check_backlog(tx: Transaction, business: Record, more: int = 1) -> None:
    unfinished = sum(count for state, count in counts(tx, business.id).items() if state in UNFINISHED)
    if unfinished + more > business.backlog_limit:
        raise Problem("backlog_full", f"the backlog has reached its limit of {business.backlog_limit} jobs")


def is_held(tx: Transaction, business_id: int, batch: str | None) -> bool:
    return bool(tx.first(_HELD, {"business": business_id, "batch": batch or ""}))


def add(tx: Transaction, business: Record, *rows: dict[str, Any]) -> Sequence[Record]:
    """Queue jobs, each with its own values for the same columns."""
    tx.lock_business(business.id, shared=True)
    check_backlog(tx, business, len(rows))
    held = {batch: is_held(tx, business.id, batch) for batch in {row.get("batch") for row in rows}}
    tx.wakes.add(SCHEDULER)
    return _insert(tx, business, [row | {"state": "paused" if held[row.get("batch")] else "queued"} for row in rows])


def insert_job(tx: Transaction, business: Record, state: State, **values: Any) -> Record:
    """One that no queue or backlog limit applies to."""
    return _insert(tx, business, [values | {"state": state}])[0]


def _insert(tx: Transaction, business: Record, rows: list[dict[str, Any]]) -> Sequence[Record]:
    added = tx.run(_ADD, [row | {"business_id": business.id, "created_at": tx.now} for row in rows]).all()
    for job in added:
        tally(tx, business.id, job.state, 1)
    if labelled := [
        {"business_id": business.id, "name": name, "value": _indexed(value), "job_seq": job.seq}
        for job in added
        for name, value in job.labels.items()
    ]:
        tx.run(_ADD_LABEL, labelled)
    return added


def find(tx: Transaction, job_id: str, *, wait: bool = True) -> Record | None:
    """For the services. A business's requests use `get`.

    A write transaction locks the job. Without `wait`, one that somebody else has locked is not found.
    """
    return tx.first(_FIND_LOCKED[wait] if tx.writing else _FIND, {"id": job_id})


def get(tx: Transaction, business_id: int, job_id: str) -> Record:
    job = find(tx, job_id)
    if not job or job.business_id != business_id:
        raise Problem("not_found", "no such job")
    return job


def with_keys(tx: Transaction, business_id: int, idempotency_keys: Iterable[str | None]) -> dict[str | None, Record]:
    if not (keys := list(filter(None, idempotency_keys))):
        return {}
    if tx.writing:
        tx.lock(f"keys {business_id}")
    return {job.idempotency_key: job for job in tx.all(_WITH_KEYS, {"business": business_id, "keys": keys})}


def search(
    tx: Transaction,
    business_id: int,
    *,
    limit: int,
    state: State | None = None,
    batch: str | None = None,
    labelled: Mapping[str, str] | None = None,
    before: int | None = None,
) -> Sequence[Record]:
    """Newest first, from just before the job numbered `before`."""
    query, order = select(jobs).where(jobs.c.business_id == business_id), jobs.c.seq
    for index, (name, value) in enumerate((labelled or {}).items()):
        label = labels.alias()
        match = (label.c.business_id == business_id, label.c.name == name, label.c.value == _indexed(value))
        if index:
            query = query.where(exists().where(*match, label.c.job_seq == jobs.c.seq))
        else:  # the first label's index drives the search
            query, order = select(jobs).where(*match, label.c.job_seq == jobs.c.seq), label.c.job_seq
    for column, wanted in ((jobs.c.state, state), (jobs.c.batch, batch)):
        if wanted is not None:
            query = query.where(column == wanted)
    if before is not None:
        query = query.where(order < before)
    return tx.all(query.order_by(order.desc()).limit(limit))


def finished_before(tx: Transaction, business_id: int, time: float, limit: int) -> Sequence[Record]:
    return tx.all(select(jobs).where(jobs.c.business_id == business_id, jobs.c.finished_at < time).limit(limit))


def erase(tx: Transaction, job: Record) -> None:
    """Remove a locked job's rows, except its usage. The caller deletes the objects; if it dies first, a sweep does."""
    if job.state == "running":
        lanes.release(tx, job.id, job.attempt)
    for table in (labels, parts, events):
        tx.run(delete(table).where(table.c.job_seq == job.seq))
    tx.run(delete(jobs).where(jobs.c.seq == job.seq))
    tally(tx, job.business_id, job.state, -1)
    chores.add(tx, "sweep", f"jobs/{job.id}", job.business_id, LATE_SWEEP_SECONDS)
    tx.wakes.add(job.id)


def events_of(tx: Transaction, job: Record) -> Sequence[Record]:
    return tx.all(select(events).where(events.c.job_seq == job.seq).order_by(events.c.created_at))


def usage_by_day(tx: Transaction, business_id: int, first: str, last: str) -> Sequence[Record]:
    usage = schema.usage.c
    totals = (func.count().label("jobs"), func.sum(usage.audio_seconds).label("audio_seconds"))
    within = (usage.business_id == business_id, usage.day.between(first, last))
    return tx.all(select(usage.day, *totals).where(*within).group_by(usage.day).order_by(usage.day))
