"""How much work each business has, and had. No query here reads more rows when more jobs are waiting."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import JSON, Column, Double, Table, Text, delete, func, insert, select

from .database import Record, Transaction
from .schema import jobs, lanes, metadata, required
from .states import counts

KEPT_DAYS = 8
TIMED_STAGES = ("vad", "acoustic", "decoder", "punct")

load_samples = Table(
    "load_samples",
    metadata,
    Column("pool", Text, primary_key=True),
    Column("at", Double, primary_key=True),
    required("seconds", Double),  # since the sample before
    required("arrived_seconds", Double),  # of audio, in that time
    required("replicas", JSON),
)


@dataclass(frozen=True)
class Cursor:
    """Where one look at the ledger ended, so that the next counts only what is new."""

    seq: int
    time: float


@dataclass(frozen=True)
class BusinessLoad:
    """A business's recordings. Paused jobs and live streams are no part of it."""

    lanes: int  # the most, counting those it may borrow
    unread_jobs: float = 0  # unfinished, and of unknown length until the VAD has read them
    read_jobs: float = 0
    read_seconds: float = 0
    oldest_seconds: float = 0
    # Since the cursor:
    arrived_jobs: float = 0
    done_jobs: float = 0
    done_seconds: float = 0
    stage_seconds: Mapping[str, float] = field(default_factory=dict)


def cursor(tx: Transaction) -> Cursor:
    return Cursor(tx.run(select(func.max(jobs.c.seq))).scalar() or 0, tx.now)


def of_business(tx: Transaction, business: Record, since: Cursor, until: Cursor) -> BusinessLoad:
    job, tally = jobs.c, counts(tx, business.id)
    own = job.business_id == business.id
    in_lanes = select(func.count(), func.count(job.duration), func.sum(job.duration), func.min(job.created_at))
    running, read, read_seconds, first_running = tx.run(
        in_lanes.join_from(lanes, jobs, lanes.c.job_id == job.id).where(lanes.c.holder_id == business.id)
    ).one()
    # Asking for state and seq in the index's order keeps the planner off the indexes that pass every finished job.
    first_queued = select(job.created_at).where(own, job.state.between("queued", "queued")).order_by(job.state, job.seq)
    created = (first_running, tx.run(first_queued.limit(1)).scalar() if tally["queued"] else None)
    new = select(func.count()).where(own, job.seq > since.seq, job.seq <= until.seq, job.state != "paused", ~job.live)
    spent = (func.sum(job.stage_seconds[stage].as_float()) for stage in TIMED_STAGES)
    ended = (own, job.finished_at > since.time, job.finished_at <= until.time, job.transcript_key.is_not(None))
    done, done_seconds, *seconds = tx.run(
        select(func.count(), func.sum(job.duration), *spent).where(*ended, ~job.live)
    ).one()
    return BusinessLoad(
        lanes=max(business.lanes, business.ceiling or 0),
        unread_jobs=tally["queued"] + tally["retrying"] + running - read,
        read_jobs=read,
        read_seconds=read_seconds or 0,
        oldest_seconds=max((tx.now - time for time in created if time is not None), default=0),
        arrived_jobs=tx.run(new).scalar_one(),
        done_jobs=done,
        done_seconds=done_seconds or 0,
        stage_seconds={stage: total or 0 for stage, total in zip(TIMED_STAGES, seconds, strict=True)},
    )


def record(tx: Transaction, pool: str, seconds: float, arrived_seconds: float, replicas: Mapping[str, int]) -> None:
    sample = load_samples.c
    tx.run(delete(load_samples).where(sample.pool == pool, sample.at < tx.now - KEPT_DAYS * 86400))
    values = {"seconds": seconds, "arrived_seconds": arrived_seconds, "replicas": dict(replicas)}
    tx.run(insert(load_samples).values(pool=pool, at=tx.now, **values))


def arrival_rates(tx: Transaction, start: float, end: float, pools: list[str]) -> dict[str, float]:
    """Each pool's audio seconds a second, over a stretch of the past. A pool with no sample in it is left out."""
    sample = load_samples.c
    within = (sample.pool.in_(pools), sample.at > start, sample.at <= end)
    rate = func.sum(sample.arrived_seconds) / func.sum(sample.seconds)
    means = select(sample.pool, rate).where(*within).group_by(sample.pool)
    return {row[0]: row[1] for row in tx.all(means)}


def replica_history(tx: Transaction, pool: str, since: float) -> list[tuple[float, dict[str, int]]]:
    """A pool's replicas by stage, oldest first: once a minute and at each change. Empty without an autoscaler."""
    sample = load_samples.c
    query = select(sample.at, sample.replicas).where(sample.pool == pool, sample.at >= since).order_by(sample.at)
    return [(row.at, row.replicas) for row in tx.all(query)]
