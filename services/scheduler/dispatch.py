"""Giving lanes to waiting jobs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from sqlalchemy import bindparam, func, select, update

from ..common.ledger import attempts, jobs, lanes, schema, states
from ..common.ledger.database import SCHEDULER, Record, Transaction
from ..common.messages import Message
from ..common.settings import Settings

MOST_AT_ONCE = 1000  # keeps a transaction short; starting any job wakes the scheduler again

_job, _business, _lane = schema.jobs.c, schema.businesses.c, schema.lanes.c
_NEXT_JOBS = (
    select(*_job["seq", "id", "business_id", "state", "attempt", "attempts", "created_at", "started_at", "part_count"])
    .where(_job.business_id == bindparam("business"), _job.state == "queued")
    .order_by(_job.priority.desc(), _job.seq)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_DUE = (
    select(_job.seq, _job.business_id, _job.state)
    .where(_job.retry_at <= bindparam("now"))
    .order_by(_job.retry_at)
    .limit(MOST_AT_ONCE)
    .with_for_update(skip_locked=True)
)
_QUOTAS = select(_business.id, _business.name, _business.lanes, _business.ceiling, _business.served_at)
_HELD = select(_lane.holder_id, func.count()).group_by(_lane.holder_id)
_FREE = (
    select(_lane.owner_id, _lane.number)
    .where(_lane.online, _lane.job_id.is_(None))
    .order_by(_lane.owner_id.in_(bindparam("owners", expanding=True)).desc(), _lane.number)
    .limit(bindparam("most"))
)
_SERVED = update(schema.businesses).where(_business.id == bindparam("business"))


def dispatch(tx: Transaction, settings: Settings) -> list[Message]:
    """Start jobs until no business with one waiting has a right to a lane, or room to borrow one that is idle.

    The business that holds the smallest part of its quota goes first, and of equals the one served longest ago.
    Returns the first message of each job that it started.
    """
    tx.lock(SCHEDULER)
    if due := tx.all(_DUE, {"now": tx.now}):
        states.move_each(tx, "queued", *((job, {}) for job in due))
    if not (owners := states.queued_by_business(tx)):
        return []
    quotas = {business.id: business for business in tx.all(_QUOTAS)}
    room = _Room(tx, quotas, owners)
    waiting = {owner: _queue(tx, quotas[owner], room) for owner in owners}
    turn = {owner: (quotas[owner].served_at, 0) for owner in owners}
    takings: list[tuple[Record, Record, str]] = []
    while waiting and len(takings) < MOST_AT_ONCE:
        business = quotas[min(waiting, key=lambda owner: (room.share(owner), turn[owner]))]
        job = next(waiting[business.id], None) if room.allows(business) else None
        if job and (lane := room.take(business)):
            takings.append((job, lane, settings.pool_of(business.name)))
            turn[business.id] = (tx.now, len(takings))
        else:
            del waiting[business.id]
    if takings:
        attempts.start(tx, takings)
        tx.run(_SERVED, [{"business": owner, "served_at": tx.now} for owner in owners if turn[owner][1]])
    return [
        Message("audio", job.business_id, job.id, job.attempt + 1, pool=pool, alive_at=tx.now)
        for job, _, pool in takings
    ]


class _Room:
    """The lanes as they will be once the jobs chosen so far have started."""

    def __init__(self, tx: Transaction, quotas: dict[int, Record], queued: Counter[int]) -> None:
        self._tx, self._quotas = tx, quotas
        # In this order, a lane that is freed in between cannot be missed and then made up for by a recall.
        self._held = Counter({row[0]: row[1] for row in tx.all(_HELD)})
        self._free: dict[int, list[Record]] = {}  # by owner
        for lane in tx.all(_FREE, {"owners": list(queued), "most": min(queued.total(), MOST_AT_ONCE)}):
            self._free.setdefault(lane.owner_id, []).append(lane)

    @cached_property
    def _busy(self) -> dict[int, list[Record]]:
        """By holder."""
        busy = defaultdict(list)
        for lane in lanes.every(self._tx):
            if lane.online and lane.job_id:
                busy[lane.holder_id].append(lane)
        return busy

    def share(self, business_id: int) -> float:
        """Under 1 exactly when the business is entitled to another lane."""
        held, quota = self._held[business_id], self._quotas[business_id].lanes
        return float(held / quota if quota else 1 + held)

    def allows(self, business: Record) -> int:
        """The most lanes that the business could still be given."""
        held, idle = self._held[business.id], sum(map(len, self._free.values()))
        return int(max(0, business.lanes - held, min(idle, (business.ceiling or business.lanes) - held)))

    def take(self, business: Record) -> Record | None:
        lane: Record | None
        if self._free:
            owner = business.id if business.id in self._free else next(reversed(self._free))
            lane = self._free[owner].pop(0)
            if not self._free[owner]:
                del self._free[owner]
        else:
            lane = self._recall()
        self._held[business.id] += bool(lane)
        return lane

    def _recall(self) -> Record | None:
        """Take back a lent lane, from the business furthest over its quota. Its newest job waits again, parts kept."""
        excess = {holder: len(busy) - self._quotas[holder].lanes for holder, busy in self._busy.items()}
        lent = (lane for holder, busy in self._busy.items() if excess[holder] > 0 for lane in busy)
        lane = max(lent, key=lambda lane: (excess[lane.holder_id], lane.acquired_at), default=None)
        job = lane and jobs.find(self._tx, lane.job_id, wait=False)
        if not (lane and job and job.state == "running"):  # it is ending, which will wake the scheduler again
            return None
        attempts.end(self._tx, job, "queued", "lane_recalled")
        self._busy[lane.holder_id].remove(lane)
        self._held[lane.holder_id] -= 1
        return lane


def _queue(tx: Transaction, business: Record, room: _Room) -> Iterator[Record]:
    """A generator, so that nothing is read for a business whose turn never comes."""
    yield from tx.all(_NEXT_JOBS, {"business": business.id, "most": min(room.allows(business), MOST_AT_ONCE)})
