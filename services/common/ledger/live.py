"""Live lanes. A stream's row is one: it counts against its business's `live_lanes` and against its worker's.

The row outlasts the job's cancelling or erasure, and whoever deletes it ends the stream, so a stream is counted once.
A stream whose worker has no row is lost: it holds no lane, and waits for any worker to store what is left of it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text, delete, func, insert, select, update

from ..problems import Problem
from ..settings import SHARED_POOL, Settings
from . import attempts, businesses, chores, jobs
from .database import Record, Transaction
from .schema import metadata, required
from .states import State

ATTEMPT = 1  # a stream cannot be run again

workers = Table(
    "live_workers",
    metadata,
    Column("id", Text, primary_key=True),
    required("pool", Text),
    required("host", Text),
    required("port", Integer),
    required("secret", Text),  # which a gateway must show
    required("lanes", Integer),
    required("accepting", Boolean),
    required("heartbeat_at", Double),
)

streams = Table(
    "live_streams",
    metadata,
    Column("job_id", Text, primary_key=True),
    required("business_id", Integer, index=True),
    required("worker_id", Text, index=True),
)

_IN_USE = select(func.count()).where(streams.c.worker_id == workers.c.id).scalar_subquery().label("in_use")
_WORKERS = select(workers, _IN_USE)
_HELD = streams.c.worker_id.in_(select(workers.c.id))


def beat(tx: Transaction, worker: Mapping[str, Any], *, accepting: bool) -> None:
    """Add a worker, or show that it is alive. Any other at its address must be dead."""
    values = {**worker, "accepting": accepting, "heartbeat_at": tx.now}
    if not tx.run(update(workers).where(workers.c.id == worker["id"]).values(values)).rowcount:
        tx.run(delete(workers).where(workers.c.host == worker["host"], workers.c.port == worker["port"]))
        tx.run(insert(workers).values(values))


def remove_workers(tx: Transaction, worker_id: str | None = None) -> None:
    """One, or all."""
    tx.run(delete(workers).where(workers.c.id == worker_id) if worker_id else delete(workers))


def pass_over(tx: Transaction, worker_id: str) -> None:
    """Send no stream to a worker until its next beat."""
    tx.run(update(workers).where(workers.c.id == worker_id).values(accepting=False))


def repair(tx: Transaction, settings: Settings) -> None:
    """Give up the workers that have been silent for a lease, which frees their streams' lanes."""
    tx.run(delete(workers).where(workers.c.heartbeat_at < tx.now - settings.lease_seconds))


def lanes_by_pool(tx: Transaction) -> dict[str, tuple[int, int]]:
    """Lanes in use, and the lanes of the workers that take streams."""
    pools: dict[str, tuple[int, int]] = {}
    for worker in tx.all(_WORKERS):
        in_use, capacity = pools.get(worker.pool, (0, 0))
        pools[worker.pool] = (in_use + worker.in_use, capacity + worker.lanes * worker.accepting)
    return pools


def streams_by_host(tx: Transaction) -> dict[str, int]:
    hosts: Counter[str] = Counter()
    for worker in tx.all(_WORKERS):
        hosts[worker.host] += worker.in_use
    return dict(hosts)


def held_by(tx: Transaction, business_id: int) -> int:
    return int(tx.run(select(func.count()).where(streams.c.business_id == business_id, _HELD)).scalar_one())


def workers_for(tx: Transaction, business: Record, pool: str) -> Sequence[Record]:
    """Those with room, the emptiest first. A pool that has no live worker uses the shared pool's."""
    _check_quota(tx, business)
    every = tx.all(_WORKERS.where(workers.c.pool.in_({pool, SHARED_POOL})))
    own = [worker for worker in every if worker.pool == pool] or every
    free = [worker for worker in own if worker.accepting and worker.in_use < worker.lanes]
    if not free:
        raise no_capacity()
    return sorted(free, key=lambda worker: worker.in_use / worker.lanes)


def no_capacity() -> Problem:
    return Problem("no_live_capacity", "no live worker has a free lane; try again later")


def start(tx: Transaction, worker_id: str, business_id: int, values: Mapping[str, Any]) -> Record:
    """Take a lane, and add the stream's job. Neither a paused queue nor a full backlog stands in its way."""
    tx.lock(f"live worker {worker_id}")
    tx.lock(f"live lanes {business_id}")
    business = businesses.numbered(tx, business_id)
    _check_quota(tx, business)
    worker = tx.first(_WORKERS.where(workers.c.id == worker_id))
    if not worker or worker.in_use >= worker.lanes:
        raise no_capacity()
    tx.run(insert(streams).values(job_id=values["id"], business_id=business_id, worker_id=worker_id))
    started = {"attempt": ATTEMPT, "attempts": [{"number": ATTEMPT, "started_at": tx.now}], "started_at": tx.now}
    return jobs.insert_job(tx, business, "running", **values, **started, live=True)


def is_open(tx: Transaction, job_id: str) -> bool:
    return bool(tx.first(select(streams).where(streams.c.job_id == job_id)))


def end(tx: Transaction, job_id: str, seconds: float, problem: Problem | None, values: Mapping[str, Any]) -> bool:
    """Free the lane, count the usage and end the job. False if it had been ended, cancelled or erased already."""
    job = jobs.find(tx, job_id)
    stream = tx.first(delete(streams).where(streams.c.job_id == job_id).returning(streams))
    if stream and (seconds or not problem):
        attempts.count_usage(tx, job_id, stream.business_id, seconds)
    if not (stream and job and job.state == "running"):
        if owner := stream or job:  # objects may have been written since the last sweep
            chores.add(tx, "sweep", f"jobs/{job_id}", owner.business_id)
        return False
    error = problem and {"code": problem.code, "detail": problem.detail}
    state: State = "failed" if problem else "done"
    attempts.end(tx, job, state, problem.code if problem else "done", **values, duration=seconds, error=error)
    return True


def unheld(tx: Transaction, worker_id: str) -> Sequence[Record]:
    """The streams that are lost, with those of one worker, which knows whether it still holds them."""
    return tx.all(select(streams).where(~_HELD | (streams.c.worker_id == worker_id)))


def adopt(tx: Transaction, stream: Record, worker_id: str) -> bool:
    """So that only one worker stores a lost stream."""
    unchanged = (streams.c.job_id == stream.job_id, streams.c.worker_id == stream.worker_id)
    return bool(tx.run(update(streams).where(*unchanged).values(worker_id=worker_id)).rowcount)


def _check_quota(tx: Transaction, business: Record) -> None:
    if held_by(tx, business.id) >= business.live_lanes:
        raise Problem("no_live_lane", f"the business has {business.live_lanes} live lanes, and none is free")
