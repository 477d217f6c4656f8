"""Sharing too few cores, or too few Triton replicas, by weight."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, inf

from .config import TRITON, Policy


@dataclass(frozen=True)
class Plan:
    pools: Mapping[str, Mapping[str, int]]  # replicas by pool and stage
    triton: int

    def cores(self, policy: Policy) -> float:
        workers = sum(_cores(policy, stages) for stages in self.pools.values())
        return workers + self.triton * policy.replicas[TRITON].cores


def share(policy: Policy, wanted: Plan) -> Plan:
    """Every pool gets what it wants, up to one level of cores for each unit of weight: the highest level that fits.

    No stage loses its last worker or goes under its minimum, even if those alone exceed the budget.
    """

    def fits(plan: Plan) -> bool:
        return plan.triton <= (policy.triton_max_replicas or inf) and plan.cores(policy) <= (policy.budget_cores or inf)

    if fits(wanted):
        return wanted
    # Each acoustic worker brings its part of Triton's replicas with it.
    callers = max(1, sum(stages["acoustic"] for stages in wanted.pools.values()))
    triton_cores = wanted.triton * policy.replicas[TRITON].cores / callers
    asked = {pool: _cores(policy, stages) + stages["acoustic"] * triton_cores for pool, stages in wanted.pools.items()}

    def at(level: float) -> Plan:
        pools, served = {}, 0.0
        for name, stages in wanted.pools.items():
            pool = policy.pools[name]
            part = min(1, level * pool.weight / asked[name]) if asked[name] else 1
            pools[name] = {stage: _cut(count, part, pool.min_replicas) for stage, count in stages.items()}
            served += part * stages["acoustic"]
        return Plan(pools, _cut(wanted.triton, served / callers, policy.triton_min_replicas))

    low, high = 0.0, max((asked[name] / policy.pools[name].weight for name in asked), default=0)
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(at(middle)) else (low, middle)
    return at(low)


def _cut(count: int, part: float, least: int) -> int:
    return min(count, max(1, least, ceil(count * part)))


def _cores(policy: Policy, stages: Mapping[str, int]) -> float:
    return sum(count * policy.replicas[stage].cores for stage, count in stages.items())
