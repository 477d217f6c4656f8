"""Finding lanes and jobs that have lost each other, or their worker."""

from collections.abc import Mapping

from sqlalchemy import select

from ..common.ledger import attempts, businesses, jobs, lanes, schema
from ..common.ledger.database import SCHEDULER, Record, Transaction
from ..common.messages import Message
from ..common.problems import Problem
from ..common.settings import Settings

WORKER_LOST = Problem("internal_error", "the work stopped without a result, as when a server is killed", passing=True)


def repair(tx: Transaction, settings: Settings, reached: Mapping[str, float]) -> list[Message]:
    """`reached` holds, by pool, a time such that workers have taken every message sent before it.

    Returns first messages that a scheduler died before sending.
    """
    tx.lock(SCHEDULER)
    every, unsent = lanes.every(tx), []  # read before the jobs, which can end meanwhile but not start
    running = {job.id: job for job in running_jobs(tx)}
    for lane in every:
        if lane.job_id is None:
            continue
        job = running.get(lane.job_id)
        if not job or job.attempt != lane.attempt:
            lanes.release(tx, lane.job_id, lane.attempt)
        elif not _sleeps(lane, settings.lease_seconds, reached.get(lane.pool, tx.now)):  # a pool can be removed
            del running[job.id]
            if not lane.announced and lane.acquired_at + settings.lease_seconds / 4 < tx.now:
                unsent.append(Message("audio", lane.holder_id, lane.job_id, lane.attempt, pool=lane.pool))
    for job_id in running:  # asleep, or without a lane
        if (job := jobs.find(tx, job_id, wait=False)) and job.state == "running":
            attempts.fail(tx, job, WORKER_LOST, settings, keep_parts=True)
    for business in businesses.every(tx):
        lanes.fit_to_quota(tx, business.id, business.lanes)
    return unsent


def running_jobs(tx: Transaction) -> list[Record]:
    """Those that hold, or should hold, an offline lane."""
    job = schema.jobs.c
    owners = list(tx.run(select(schema.businesses.c.id)).scalars())  # so that the index on business and state serves
    return list(tx.all(select(schema.jobs).where(job.business_id.in_(owners), job.state == "running", ~job.live)))


def _sleeps(lane: Record, lease_seconds: float, reached: float) -> bool:
    """Silent for a lease after the bus passed the point where its message could still be waiting its turn."""
    return bool(lane.announced and lane.heartbeat_at + lease_seconds < reached)
