"""Finding lanes and jobs that have lost each other, or their worker."""

from sqlalchemy import select

from ..common.ledger import attempts, businesses, lanes, schema
from ..common.ledger.database import Record, Transaction
from ..common.problems import Problem
from ..common.settings import Settings

WORKER_LOST = Problem("internal_error", "the work stopped without a result, as when a server is killed", passing=True)


def repair(tx: Transaction, settings: Settings, oldest_waiting: float | None) -> None:
    """`oldest_waiting` is when the oldest message still on the bus was sent."""
    running = {job.id: job for job in running_jobs(tx)}
    for lane in lanes.every(tx):
        if lane.job_id is None:
            continue
        job = running.get(lane.job_id)
        if not job or job.attempt != lane.attempt:
            lanes.release(tx, lane.job_id, lane.attempt)
        elif not _sleeps(lane, tx.now, settings.lease_seconds, oldest_waiting):
            del running[job.id]
    for job in running.values():  # asleep, or without a lane
        attempts.fail(tx, job, WORKER_LOST, settings, keep_parts=True)
    for business in businesses.every(tx):
        lanes.fit_to_quota(tx, business.id, business.lanes)


def running_jobs(tx: Transaction) -> list[Record]:
    job = schema.jobs.c
    owners = select(schema.businesses.c.id)  # named so that the index on business and state serves
    return list(tx.all(select(schema.jobs).where(job.business_id.in_(owners), job.state == "running")))


def _sleeps(lane: Record, now: float, lease_seconds: float, oldest_waiting: float | None) -> bool:
    """Silent for a lease after the bus passed the point where its message could still be waiting its turn."""
    return bool(lane.announced and lane.heartbeat_at + lease_seconds < min(now, oldest_waiting or now))
