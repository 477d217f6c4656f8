"""How many replicas each stage should have. The scheduler and the simulator both call `decide`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, inf

from ...common.ledger.load import BusinessLoad
from .budget import Plan, share
from .capacity import lane_rate, replica_rates, replicas_for
from .config import LIVE, STAGES, TRITON, Live, Policy, Pool
from .estimates import LOOK_SECONDS, Effort, Traffic

# The counts that were wanted lately, as (time, count), without those that a later one has matched.
Held = tuple[tuple[float, int], ...]


@dataclass(frozen=True)
class PoolView:
    businesses: Mapping[str, BusinessLoad]
    replicas: Mapping[str, int]  # asked for, by stage
    ready: Mapping[str, int]
    usual_rise: float = 0  # of the arrival rate, over the next minutes of earlier days
    streams: int = 0
    live_lanes: int = 0


@dataclass(frozen=True)
class View:
    now: float
    elapsed: float  # since the view before
    pools: Mapping[str, PoolView]
    triton_replicas: int
    triton_ready: int


@dataclass(frozen=True)
class PoolState:
    traffic: Mapping[str, Traffic]
    effort: Effort
    held: Mapping[str, Held]
    busy_at: float
    # For the record and the metrics:
    arrived_seconds: float = 0
    backlog_seconds: float = 0
    lane_limited: bool = False
    replica_limited: bool = False


@dataclass(frozen=True)
class State:
    """Handed back to the next `decide`. A new leader starts with an empty one, and holds the replicas it finds."""

    pools: Mapping[str, PoolState] = field(default_factory=dict)
    triton_effort: Effort = field(default_factory=Effort)
    triton_held: Held | None = None


@dataclass(frozen=True)
class Decision:
    state: State
    wanted: Plan  # before the budget
    plan: Plan
    live: Mapping[str, int]


def decide(policy: Policy, state: State, view: View) -> Decision:
    every = [load for pool in view.pools.values() for load in pool.businesses.values()]
    # The acoustic stage's time is its wait for Triton, so it is Triton's slots that bound the work in it.
    slots = {"acoustic": view.triton_ready * policy.replicas[TRITON].slots}
    triton_effort = state.triton_effort.updated(every, slots, view.elapsed)
    pools, triton = {}, 0.0
    for name, seen in view.pools.items():
        before = state.pools.get(name) or _adopt(seen, view.now)
        pools[name], need = _size(policy, policy.pools[name], before, seen, view, triton_effort.working("acoustic"))
        triton += need

    workers = {name: {stage: pool.held[stage][0][1] for stage in STAGES} for name, pool in pools.items()}
    least = max(policy.triton_min_replicas, int(any(stages["acoustic"] for stages in workers.values())))
    held = state.triton_held or ((view.now, view.triton_replicas),)
    held = _hold(held, replicas_for(triton, 1), view.now, policy.hold_seconds)
    wanted = Plan(workers, max(least, held[0][1]))
    live = {name: pool.held[LIVE][0][1] for name, pool in pools.items() if policy.pools[name].live}
    return Decision(State(pools, triton_effort, held), wanted, share(policy, wanted), live)


def _adopt(seen: PoolView, now: float) -> PoolState:
    held = {stage: ((now, seen.replicas.get(stage, 0)),) for stage in (*STAGES, LIVE)}
    return PoolState({}, Effort(), held, busy_at=now if any(seen.replicas.get(stage) for stage in STAGES) else -inf)


def _size(
    policy: Policy, pool: Pool, before: PoolState, seen: PoolView, view: View, triton_working: float
) -> tuple[PoolState, float]:
    """The pool's next state, and the Triton replicas that it needs."""
    slots = {stage: seen.ready.get(stage, 0) * policy.replicas[stage].slots for stage in STAGES}
    effort = before.effort.updated(list(seen.businesses.values()), slots, view.elapsed)
    costs = _costs(policy, effort, triton_working)

    traffic, busy, lane_limited = {}, False, False
    arrival = catch_up = most = arrived = backlog = 0.0
    for name, load in seen.businesses.items():
        # The longer a business can wait, the less its workers need to follow each swing.
        traffic[name] = before.traffic.get(name, Traffic()).updated(load, view.elapsed, pool.target_wait_seconds / 3)
        job_seconds, jobs = traffic[name].job_seconds(load), load.unread_jobs + load.read_jobs
        waiting = load.unread_jobs * job_seconds + load.read_seconds
        one_lane = lane_rate(policy, costs, job_seconds)
        left = max(pool.target_wait_seconds - policy.start_seconds - load.oldest_seconds, policy.start_seconds)
        coming, overdue = traffic[name].jobs_per_second * job_seconds, min(waiting / left, jobs * one_lane)
        usable = load.lanes * one_lane
        lane_limited |= jobs > load.lanes and coming + overdue > usable
        arrival += min(coming, usable)
        catch_up += min(overdue, max(0, usable - coming))
        most += usable
        arrived += load.arrived_jobs * job_seconds
        backlog += waiting
        busy |= bool(load.lanes and (jobs or load.arrived_jobs))

    scheduled = pool.scheduled_rate(view.now, view.now + 2 * policy.start_seconds)
    rate = min(max(arrival + seen.usual_rise, scheduled) + catch_up, most) * (1 + policy.headroom)
    # History wakes a pool only if it promises more audio than the wait for a Pod is long.
    expected = most and (scheduled or seen.usual_rise * LOOK_SECONDS > policy.start_seconds)
    busy_at = view.now if busy else before.busy_at
    awake = bool(expected or view.now - busy_at <= policy.idle_seconds)

    # The slowest stage sets the pace, so the others, and Triton, get nothing for a rate that it cannot reach.
    carried, limit = replica_rates(policy, costs), min(policy.partitions, pool.max_replicas or policy.partitions)
    reachable = min(rate, limit * min(carried[stage] for stage in STAGES)) if awake else 0
    counts = {s: min(limit, max(replicas_for(reachable, carried[s]), pool.min_replicas, int(awake))) for s in STAGES}
    counts[LIVE] = _live_replicas(pool.live, seen.streams) if pool.live else 0
    held = {stage: _hold(before.held[stage], count, view.now, policy.hold_seconds) for stage, count in counts.items()}
    after = PoolState(traffic, effort, held, busy_at, arrived, backlog, lane_limited, awake and reachable < rate)
    return after, reachable / carried[TRITON]


def _costs(policy: Policy, effort: Effort, triton_working: float) -> dict[str, float]:
    costs = policy.costs.by_stage()
    measured = {stage: effort.cost(stage, costs[stage], effort.working(stage)) for stage in ("vad", "decoder", "punct")}
    return costs | measured | {TRITON: effort.cost("acoustic", costs[TRITON], triton_working)}


def _live_replicas(live: Live, streams: int) -> int:
    lanes = ceil(streams * (1 + live.spare)) + (streams > 0)
    return max(live.min_replicas, min(live.max_replicas, replicas_for(lanes, live.lanes)))


def _hold(held: Held, count: int, now: float, seconds: float) -> Held:
    """Its first entry is the most that was wanted in the last `seconds`: up at once, and down only after that long."""
    return (*((at, earlier) for at, earlier in held if earlier > count and now - at < seconds), (now, count))
