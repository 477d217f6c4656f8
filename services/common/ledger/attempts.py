"""The life of one attempt at a job: it starts on a lane, and ends in exactly one way."""

import json
import random
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import bindparam, delete, insert

from ..logs import log
from ..metrics import ATTEMPTS, AUDIO_SECONDS, WAIT_SECONDS
from ..problems import Problem
from ..settings import Settings
from . import chores, lanes, parts, schema
from .database import Record, Transaction
from .states import UNFINISHED, State, move_each

HISTORY = 20
MAX_RETRY_SECONDS = 600

_ADD_USAGE, _ADD_EVENT = insert(schema.usage), insert(schema.events)
_DROP_PARTS = delete(schema.parts).where(schema.parts.c.job_seq == bindparam("job"))


def start(tx: Transaction, takings: Sequence[tuple[Record, Record, str]]) -> None:
    """Start each queued job on its lane, in its pool."""
    lanes.acquire(tx, takings)
    moves = []
    for job, _, _ in takings:
        if job.attempt:
            parts.resume(tx, job)
        history = [*job.attempts[-HISTORY + 1 :], {"number": job.attempt + 1, "started_at": tx.now}]
        moves.append((job, {"attempt": job.attempt + 1, "attempts": history, "started_at": job.started_at or tx.now}))
    move_each(tx, "running", *moves)

    def report() -> None:
        for job, _, _ in takings:
            log.info("attempt started", extra={"job_id": job.id, "attempt": job.attempt + 1})
            if not job.attempt:
                WAIT_SECONDS.observe(tx.now - job.created_at)

    tx.afterwards.append(report)


def end(tx: Transaction, job: Record, state: State, outcome: str, **values: Any) -> None:
    """Move one locked job to `state`. If it was running, this frees its lane and records `outcome` for the attempt."""
    if job.state == "running":
        lanes.release(tx, job.id, job.attempt)
        values["attempts"] = [*job.attempts[:-1], job.attempts[-1] | {"ended_at": tx.now, "outcome": outcome}]
        facts = {"job_id": job.id, "attempt": job.attempt, "outcome": outcome, "state": state}
        tx.afterwards += [lambda: log.info("attempt ended", extra=facts), ATTEMPTS.labels(outcome).inc]
    if state not in UNFINISHED:
        values |= {"finished_at": tx.now, "part_count": job.part_count if state == "done" else None}
        tx.run(_DROP_PARTS, {"job": job.seq})
        chores.add(tx, "sweep", f"jobs/{job.id}", job.business_id)
        if job.callback_url:
            _add_event(tx, job, state, values.get("error"))
    move_each(tx, state, (job, values))
    tx.wakes.add(job.id)


def succeed(tx: Transaction, job: Record, transcript_key: str, **values: Any) -> None:
    """The result, the usage record, the callback and the free lane come about together or not at all."""
    count_usage(tx, job.id, job.business_id, job.duration)
    end(tx, job, "done", "done", transcript_key=transcript_key, error=None, **values)


def count_usage(tx: Transaction, job_id: str, business_id: int, seconds: float) -> None:
    day = datetime.fromtimestamp(tx.now, UTC).date().isoformat()
    tx.run(_ADD_USAGE, {"job_id": job_id, "business_id": business_id, "day": day, "audio_seconds": seconds})
    tx.afterwards.append(lambda: AUDIO_SECONDS.inc(seconds))


def fail(tx: Transaction, job: Record, problem: Problem, settings: Settings, *, keep_parts: bool = False) -> None:
    """Retry a passing fault after a delay that doubles. A full disk is never the job's fault, and never ends it."""
    failures = job.failures + 1
    values: dict[str, Any] = {"failures": failures, "error": {"code": problem.code, "detail": problem.detail}}
    if not problem.passing or (failures >= settings.max_attempts and problem.code != "storage_full"):
        end(tx, job, "failed", problem.code, **values)
        return
    if not keep_parts:  # one of them may be what is wrong
        values["part_count"] = None
        tx.run(_DROP_PARTS, {"job": job.seq})
        chores.add(tx, "sweep", f"jobs/{job.id}", job.business_id)
    # The jitter separates a job that crashes the server from those that happened to run beside it.
    delay = min(settings.retry_seconds * 2 ** min(failures - 1, 30), MAX_RETRY_SECONDS) * random.uniform(0.75, 1.25)
    end(tx, job, "retrying", problem.code, retry_at=tx.now + delay, **values)


def fail_as_deadly(tx: Transaction, job: Record, settings: Settings) -> None:
    """Its workers keep dying. The first time that may be a neighbour's doing, and a retry sets the two apart."""
    again = job.error and job.error["code"] == "worker_killed"
    detail = "each worker that took up this job stopped without a result, as when it runs out of memory"
    fail(tx, job, Problem("worker_killed", detail, passing=not again), settings, keep_parts=True)


def _add_event(tx: Transaction, job: Record, state: State, error: dict[str, str] | None) -> None:
    event_id = "evt_" + secrets.token_hex(12)
    data = {"id": job.id, "state": state, "batch": job.batch, "metadata": job.labels, "error": error}
    body = {"type": f"job.{state}", "timestamp": datetime.fromtimestamp(tx.now, UTC).isoformat(), "data": data}
    row = {"id": event_id, "job_seq": job.seq, "created_at": tx.now, "state": "pending", "body": json.dumps(body)}
    tx.run(_ADD_EVENT, row)
    chores.add(tx, "callback", event_id, job.business_id)
