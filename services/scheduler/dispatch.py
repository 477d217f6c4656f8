"""Giving lanes to waiting jobs."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select, update

from ..common.ledger import attempts, jobs, lanes, schema
from ..common.ledger.database import Record, Transaction
from ..common.ledger.states import move


def dispatch(tx: Transaction) -> None:
    """Start jobs until no business with one waiting has a right to a lane, or room to borrow one that is idle.

    The business that holds the smallest part of its quota goes first, and of equals the one served longest ago.
    """
    _requeue_due(tx)
    table, tallies = schema.businesses, schema.tallies
    queued = select(tallies.c.business_id).where(tallies.c.state == "queued", tallies.c.jobs > 0)
    waiting = {business.id: business for business in tx.all(select(table).where(table.c.id.in_(queued)))}
    if not waiting:
        return
    every = lanes.every(tx)
    held = Counter(lane.holder_id for lane in every)
    free = [lane for lane in every if lane.online and lane.job_id is None]
    turn = {business.id: (business.served_at, 0) for business in waiting.values()}
    while waiting:
        business = min(waiting.values(), key=lambda b: (_share(held[b.id], b.lanes), turn[b.id]))
        entitled = held[business.id] < business.lanes
        may_borrow = free and held[business.id] < (business.ceiling or business.lanes)
        job = _next_job(tx, business.id) if entitled or may_borrow else None
        if job and not free and (recalled := _recall(tx)):
            held[recalled.holder_id] -= 1
            free.append(recalled)
        if not (job and free):
            del waiting[business.id]
            continue
        lane = next((lane for lane in free if lane.owner_id == business.id), free[-1])
        free.remove(lane)
        if attempts.start(tx, job, lane):
            held[business.id] += 1
            turn[business.id] = (tx.now, held.total())
            tx.run(update(table).where(table.c.id == business.id).values(served_at=tx.now))


def _share(held: int, quota: int) -> float:
    """Under 1 exactly when the business is entitled to another lane."""
    return held / quota if quota else 1 + held


def _next_job(tx: Transaction, business_id: int) -> Record | None:
    job = schema.jobs.c
    queued = select(schema.jobs).where(job.business_id == business_id, job.state == "queued")
    return tx.first(queued.order_by(job.priority.desc(), job.seq).limit(1))


def _requeue_due(tx: Transaction) -> None:
    job = schema.jobs.c
    for seq, business_id in tx.all(select(job.seq, job.business_id).where(job.retry_at <= tx.now)):
        move(tx, business_id, job.seq == seq, "retrying", "queued")


def _recall(tx: Transaction) -> Record | None:
    """Take back a lent lane, from the business furthest over its quota. Its newest job waits again, parts kept."""
    quotas = {row.id: row.lanes for row in tx.all(select(schema.businesses.c.id, schema.businesses.c.lanes))}
    busy: Sequence[Record] = [lane for lane in lanes.every(tx) if lane.online and lane.job_id]
    held = Counter(lane.holder_id for lane in busy)
    lent = [lane for lane in busy if held[lane.holder_id] > quotas[lane.holder_id]]
    lane = max(lent, key=lambda lane: (held[lane.holder_id] - quotas[lane.holder_id], lane.acquired_at), default=None)
    if lane:
        attempts.end(tx, jobs.get(tx, lane.holder_id, lane.job_id), "queued", "lane_recalled")
    return lane
