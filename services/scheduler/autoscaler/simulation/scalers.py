"""The policy, and the three that it is compared with."""

from dataclasses import replace

import numpy as np

from ..budget import Plan
from ..capacity import replica_rates, replicas_for
from ..config import STAGES, TRITON, Costs, Policy
from ..estimates import past_stretches, usual_rise
from ..policy import State, View, decide
from .day import STEP_SECONDS, Array, Day
from .playback import Scaler


def voxlane(day: Day, policy: Policy) -> Scaler:
    """It sees what the scheduler would: counts of jobs, the times of finished ones, and the days before."""
    arrived = np.hstack([day.past_audio, day.audio]).cumsum(axis=1)
    state, rises = State(), [0.0] * len(policy.pools)

    def rates(start: float, end: float) -> Array:
        first, last = (max(0, day.past_audio.shape[1] + int(at // STEP_SECONDS)) for at in (start, end))
        means: Array = (arrived[:, last] - arrived[:, first]) / (end - start)
        return means

    def scale(view: View) -> Plan:
        nonlocal state, rises
        if view.now % 60 == 0:
            days = np.array([[rates(*s) for s in pair] for pair in past_stretches(view.now, policy.start_seconds)])
            rises = [usual_rise(pool) for pool in days.transpose(2, 0, 1).tolist()]
        pools = {n: replace(pool, usual_rise=rise) for (n, pool), rise in zip(view.pools.items(), rises, strict=True)}
        decision = decide(policy, state, replace(view, pools=pools))
        state = decision.state
        return decision.plan

    return scale


def oracle(day: Day, policy: Policy, costs: Costs) -> Scaler:
    """It knows every job's length and the true costs, keeps no headroom, and is to be played with instant Pods.

    It spreads each job's work evenly over the job's whole target wait, which is never late. A pool that has got ahead
    because Pods come whole stops until the plan has caught up with it, so it pays for little more than the work.
    """
    arrived = day.audio.cumsum(axis=1)
    due = np.array(
        [
            np.convolve(row, np.ones(wait // STEP_SECONDS) * STEP_SECONDS / wait)[: len(row)]
            for row, wait in zip(arrived, day.target_waits, strict=True)
        ]
    )
    carried, done = replica_rates(policy, costs.by_stage()), np.zeros(len(arrived))

    def scale(view: View) -> Plan:
        done[:] += [load.done_seconds for pool in view.pools.values() for load in pool.businesses.values()]
        step = int(view.now // STEP_SECONDS)
        pools = _plan(policy, carried, np.maximum(0, due[:, step] - done - 1e-3) / STEP_SECONDS).pools
        pace = [min(stages[stage] * carried[stage] for stage in STAGES) for stages in pools.values()]
        flow = np.minimum(pace, np.maximum(0, arrived[:, step] - done) / STEP_SECONDS).sum()
        return Plan(pools, replicas_for(flow, carried[TRITON]))

    return scale


def for_the_peak(day: Day, policy: Policy, costs: Costs) -> Scaler:
    """Enough for the planned peak all day, with no headroom and nothing for the burst."""
    plan = _plan(policy, replica_rates(policy, costs.by_stage()), day.planned.max(axis=1))
    return lambda view: plan


def queue_length(day: Day, policy: Policy, costs: Costs, part_of_wait: float) -> Scaler:
    """Replicas in proportion to the jobs waiting, as KEDA sets them, with Kubernetes' five minutes before a decrease.

    It asks for enough to clear the queue in `part_of_wait` of the target wait, and is told the true costs.
    """
    carried, job_seconds = replica_rates(policy, costs.by_stage()), day.audio.sum() / max(1, day.jobs.sum())
    drain_seconds = part_of_wait * np.array(day.target_waits)
    recent = np.zeros((300 // STEP_SECONDS, len(policy.pools)))

    def scale(view: View) -> Plan:
        jobs = [load.unread_jobs for pool in view.pools.values() for load in pool.businesses.values()]
        recent[int(view.now // STEP_SECONDS) % len(recent)] = np.array(jobs) * job_seconds / drain_seconds
        rates = np.minimum(recent, policy.partitions * min(carried[stage] for stage in STAGES))
        workers = _plan(policy, carried, rates.max(axis=0)).pools
        return Plan(workers, replicas_for(rates.sum(axis=1).max(), carried[TRITON]))

    return scale


def _plan(policy: Policy, carried: dict[str, float], rates: Array) -> Plan:
    pools = {
        name: {stage: min(policy.partitions, replicas_for(rate, carried[stage])) for stage in STAGES}
        for name, rate in zip(policy.pools, rates.tolist(), strict=True)
    }
    return Plan(pools, replicas_for(rates.sum(), carried[TRITON]))
