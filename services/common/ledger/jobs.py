"""Adding, finding and erasing jobs. Everything here is confined to one business."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, exists, func, insert, select

from ..problems import Problem
from . import chores, lanes, schema
from .database import SCHEDULER, Record, Transaction
from .schema import events, holds, jobs, labels, parts
from .states import UNFINISHED, State, counts, tally

# A worker that was busy with a job when it was erased may still write an object, and then be killed.
LATE_SWEEP_SECONDS = 3600


def new_id() -> str:
    return "job_" + secrets.token_hex(12)


def label_text(value: object) -> str:
    """As it is written in a query string."""
    return value if isinstance(value, str) else json.dumps(value)


def check_backlog(tx: Transaction, business: Record) -> None:
    if sum(count for state, count in counts(tx, business.id).items() if state in UNFINISHED) >= business.backlog_limit:
        raise Problem("backlog_full", f"the backlog has reached its limit of {business.backlog_limit} jobs")


def is_held(tx: Transaction, business_id: int, batch: str | None) -> bool:
    return bool(tx.first(select(holds).where(holds.c.business_id == business_id, holds.c.batch.in_(["", batch or ""]))))


def add(tx: Transaction, business: Record, **values: Any) -> Record:
    check_backlog(tx, business)
    state: State = "paused" if is_held(tx, business.id, values.get("batch")) else "queued"
    row = values | {"business_id": business.id, "state": state, "created_at": tx.now}
    job = tx.run(insert(jobs).values(row).returning(jobs)).one()
    for name, value in job.labels.items():
        tx.run(insert(labels).values(business_id=business.id, name=name, value=label_text(value), job_seq=job.seq))
    tally(tx, business.id, state, 1)
    tx.wakes.add(SCHEDULER)
    return job


def find(tx: Transaction, job_id: str) -> Record | None:
    """For the services. A business's requests use `get`."""
    return tx.first(select(jobs).where(jobs.c.id == job_id))


def get(tx: Transaction, business_id: int, job_id: str) -> Record:
    job = find(tx, job_id)
    if not job or job.business_id != business_id:
        raise Problem("not_found", "no such job")
    return job


def with_key(tx: Transaction, business_id: int, idempotency_key: str | None) -> Record | None:
    if idempotency_key is None:
        return None
    return tx.first(select(jobs).where(jobs.c.business_id == business_id, jobs.c.idempotency_key == idempotency_key))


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
        match = (label.c.business_id == business_id, label.c.name == name, label.c.value == value)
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
    """Remove every row but the usage record. The caller then deletes the objects; if it dies first, a sweep does."""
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
