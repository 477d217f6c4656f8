"""The cluster as a flow: each pool works through its audio in order, at the pace of its slowest stage."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from ....common.ledger.load import BusinessLoad
from ..budget import Plan
from ..capacity import lane_rate, replica_rates
from ..config import STAGES, TRITON, Costs, Policy
from ..policy import PoolView, View
from .day import STEP_SECONDS, Array, Day

Scaler = Callable[[View], Plan]
# Lanes are sized as the manual says: for twice the highest rate.
LANE_MARGIN = 2


@dataclass(frozen=True)
class Outcome:
    """Pods count from when they are asked for."""

    replicas: Mapping[str, Array]  # [step] for each stage, over all pools
    cores: Array  # [step]
    waits: Array  # [business, step]: of the last job to arrive in the step
    on_time: float
    mean_wait: float
    changes: int

    @property
    def core_hours(self) -> float:
        return float(self.cores.sum()) * STEP_SECONDS / 3600

    @property
    def pod_hours(self) -> float:
        return float(sum(counts.sum() for counts in self.replicas.values())) * STEP_SECONDS / 3600


class _Deployment:
    def __init__(self, start_steps: int) -> None:
        self.replicas = self.ready = self.changes = 0
        self._start_steps = start_steps
        self._due: deque[int] = deque()

    def scale(self, replicas: int, step: int) -> None:
        """As in Kubernetes, Pods that are still starting are the first to go."""
        self.changes += replicas != self.replicas
        self._due.extend([step + self._start_steps] * (replicas - self.replicas))
        for _ in range(min(self.replicas - replicas, len(self._due))):
            self._due.pop()
        while self._due and self._due[0] <= step:
            self._due.popleft()
        self.replicas, self.ready = replicas, replicas - len(self._due)


def lanes_for(policy: Policy, costs: Costs, rate: float, job_seconds: float) -> int:
    return ceil(LANE_MARGIN * rate / lane_rate(policy, costs.by_stage(), job_seconds))


def play(day: Day, policy: Policy, scaler: Scaler, costs: Costs, start_seconds: float) -> Outcome:
    """`costs` are the true ones, which the scaler may not know. The day starts with no Pods."""
    names, steps, cost = list(policy.pools), day.jobs.shape[1], costs.by_stage()
    carried, job_seconds = replica_rates(policy, cost), day.audio.sum() / max(1, day.jobs.sum())
    lanes = [lanes_for(policy, costs, rate, job_seconds) for rate in day.most]
    lane_limits = np.array(lanes) * lane_rate(policy, cost, job_seconds)
    start_steps = ceil(start_seconds / STEP_SECONDS)
    pools = [{stage: _Deployment(start_steps) for stage in STAGES} for _ in names]
    triton = _Deployment(start_steps)
    audio_in, jobs_in = day.audio.cumsum(axis=1), day.jobs.cumsum(axis=1)
    audio_out = np.zeros_like(audio_in)
    done, jobs_done, heads = np.zeros(len(names)), [0.0] * len(names), [0] * len(names)
    loads = [BusinessLoad(count) for count in lanes]
    replicas = {stage: np.zeros(steps) for stage in (*STAGES, TRITON)}

    for step in range(steps):
        views = {
            name: PoolView({name: load}, {s: pool[s].replicas for s in STAGES}, {s: pool[s].ready for s in STAGES})
            for name, load, pool in zip(names, loads, pools, strict=True)
        }
        plan = scaler(View(step * STEP_SECONDS, STEP_SECONDS, views, triton.replicas, triton.ready))
        triton.scale(plan.triton, step)
        replicas[TRITON][step] = plan.triton
        for stage in STAGES:
            for name, pool in zip(names, pools, strict=True):
                pool[stage].scale(plan.pools[name][stage], step)
            replicas[stage][step] = sum(pool[stage].replicas for pool in pools)

        pace = np.minimum([min(pool[s].ready * carried[s] for s in STAGES) for pool in pools], lane_limits)
        offered = np.clip(audio_in[:, step] - done, 0, pace * STEP_SECONDS)
        # Triton divides its time among the requests that reach it, and each then takes that much longer.
        served = min(1, triton.ready * carried[TRITON] * STEP_SECONDS / max(offered.sum(), 1e-9))
        audio_out[:, step] = done = done + offered * served

        loads = []
        for index, (seconds, total) in enumerate(zip((offered * served).tolist(), done.tolist(), strict=True)):
            head = heads[index]  # the step in which the oldest unfinished job arrived
            while head <= step and audio_in.item(index, head) <= total + 1e-3:
                head += 1
            waiting = 0.0
            if head <= step:
                left = (audio_in.item(index, head) - total) / day.audio.item(index, head)
                waiting = jobs_in.item(index, step) - jobs_in.item(index, head) + left * day.jobs.item(index, head)
            finished = jobs_in.item(index, step) - waiting
            spent = {stage: seconds * cost[stage] for stage in STAGES}
            spent["acoustic"] = seconds * cost[TRITON] / served if seconds else 0
            loads.append(
                BusinessLoad(
                    lanes[index],
                    unread_jobs=waiting,
                    oldest_seconds=(step + 1 - head) * STEP_SECONDS,
                    arrived_jobs=day.jobs.item(index, step),
                    done_jobs=finished - jobs_done[index],
                    done_seconds=seconds,
                    stage_seconds=spent,
                )
            )
            heads[index], jobs_done[index] = head, finished

    reached = np.array([np.searchsorted(out, asked - 1e-3) for out, asked in zip(audio_out, audio_in, strict=True)])
    arrived = np.arange(steps)
    waits = np.maximum(0, reached - arrived) * float(STEP_SECONDS)  # so far, for jobs that midnight finds waiting
    late = waits > np.array(day.target_waits)[:, None]
    cores = np.sum([counts * policy.replicas[stage].cores for stage, counts in replicas.items()], axis=0)
    changes = triton.changes + sum(deployment.changes for pool in pools for deployment in pool.values())
    shares = day.jobs / max(1, day.jobs.sum())
    return Outcome(replicas, cores, waits, 1 - shares[late].sum(), (shares * waits).sum(), changes)
