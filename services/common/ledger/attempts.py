"""The life of one attempt at a job: it starts on a lane, and ends in exactly one way."""

import json
import random
import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, insert, update

from ..logs import log
from ..metrics import ATTEMPTS, AUDIO_SECONDS, WAIT_SECONDS
from ..problems import Problem
from ..settings import Settings
from . import chores, lanes
from .database import Record, Transaction
from .schema import events, jobs, parts, usage
from .states import UNFINISHED, State, move

HISTORY = 20
MAX_RETRY_SECONDS = 600


def start(tx: Transaction, job: Record, lane: Record) -> bool:
    """Parts that earlier attempts finished are kept, if the VAD got as far as sealing them."""
    number = job.attempt + 1
    if not lanes.acquire(tx, lane, job, number):
        return False
    own = parts.c.job_seq == job.seq
    if job.part_count is None:
        tx.run(delete(parts).where(own))
    else:
        tx.run(update(parts).where(own, parts.c.state == "sent").values(state="waiting"))
    history = [*job.attempts[-HISTORY + 1 :], {"number": number, "started_at": tx.now}]
    values = {"attempt": number, "attempts": history, "started_at": job.started_at or tx.now}
    move(tx, job.business_id, jobs.c.seq == job.seq, "queued", "running", **values)
    tx.afterwards.append(lambda: log.info("attempt started", extra={"job_id": job.id, "attempt": number}))
    if number == 1:
        tx.afterwards.append(lambda: WAIT_SECONDS.observe(tx.now - job.created_at))
    return True


def end(tx: Transaction, job: Record, state: State, outcome: str, **values: Any) -> None:
    """Move one job to `state`. If it was running, this frees its lane and records `outcome` for the attempt."""
    if job.state == "running":
        lanes.release(tx, job.id, job.attempt)
        values["attempts"] = [*job.attempts[:-1], job.attempts[-1] | {"ended_at": tx.now, "outcome": outcome}]
        facts = {"job_id": job.id, "attempt": job.attempt, "outcome": outcome, "state": state}
        tx.afterwards += [lambda: log.info("attempt ended", extra=facts), ATTEMPTS.labels(outcome).inc]
    if state not in UNFINISHED:
        values |= {"finished_at": tx.now, "part_count": job.part_count if state == "done" else None}
        tx.run(delete(parts).where(parts.c.job_seq == job.seq))
        chores.add(tx, "sweep", f"jobs/{job.id}", job.business_id)
        if job.callback_url:
            _add_event(tx, job, state, values.get("error"))
    move(tx, job.business_id, jobs.c.seq == job.seq, job.state, state, **values)
    tx.wakes.add(job.id)


def succeed(tx: Transaction, job: Record, transcript_key: str) -> None:
    """The result, the usage record, the callback and the free lane come about together or not at all."""
    day = datetime.fromtimestamp(tx.now, UTC).date().isoformat()
    tx.run(insert(usage).values(job_id=job.id, business_id=job.business_id, day=day, audio_seconds=job.duration))
    end(tx, job, "done", "done", transcript_key=transcript_key, error=None)
    tx.afterwards.append(lambda: AUDIO_SECONDS.inc(job.duration))


def fail(tx: Transaction, job: Record, problem: Problem, settings: Settings, *, keep_parts: bool = False) -> None:
    """Retry a passing fault after a delay that doubles. A full disk is never the job's fault, and never ends it."""
    failures = job.failures + 1
    values: dict[str, Any] = {"failures": failures, "error": {"code": problem.code, "detail": problem.detail}}
    if not problem.passing or (failures >= settings.max_attempts and problem.code != "storage_full"):
        end(tx, job, "failed", problem.code, **values)
        return
    if not keep_parts:  # one of them may be what is wrong
        values["part_count"] = None
        tx.run(delete(parts).where(parts.c.job_seq == job.seq))
        chores.add(tx, "sweep", f"jobs/{job.id}", job.business_id)
    # The jitter separates a job that crashes the server from those that happened to run beside it.
    delay = min(settings.retry_seconds * 2 ** min(failures - 1, 30), MAX_RETRY_SECONDS) * random.uniform(0.75, 1.25)
    end(tx, job, "retrying", problem.code, retry_at=tx.now + delay, **values)


def _add_event(tx: Transaction, job: Record, state: State, error: dict[str, str] | None) -> None:
    event_id = "evt_" + secrets.token_hex(12)
    data = {"id": job.id, "state": state, "batch": job.batch, "metadata": job.labels, "error": error}
    body = {"type": f"job.{state}", "timestamp": datetime.fromtimestamp(tx.now, UTC).isoformat(), "data": data}
    tx.run(
        insert(events).values(id=event_id, job_seq=job.seq, created_at=tx.now, state="pending", body=json.dumps(body))
    )
    chores.add(tx, "callback", event_id, job.business_id)
