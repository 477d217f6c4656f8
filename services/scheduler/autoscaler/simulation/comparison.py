"""One day under each way of scaling."""

from dataclasses import dataclass

from ..config import Policy, Pool
from . import scalers
from .day import STEP_SECONDS, Day, Scenario, make_day
from .playback import Outcome, play

OURS, ORACLE, PEAK, QUEUE = "voxlane", "oracle", "sized for the peak", "queue length"
# The cheapest setting that starts 99% of jobs in time on seeds 100 and 101, where the policy was tuned too.
QUEUE_PART_OF_WAIT = 0.5


@dataclass(frozen=True)
class Comparison:
    day: Day
    policy: Policy
    outcomes: dict[str, Outcome]

    @property
    def audio_hours(self) -> float:
        return float(self.day.audio.sum()) / 3600

    @property
    def work_core_hours(self) -> float:
        """The work alone. No way of scaling can use less."""
        return self.audio_hours * sum(self.policy.costs.by_stage().values())


def with_pools(policy: Policy, day: Day) -> Policy:
    pools = {f"business-{n}": Pool(target_wait_seconds=wait) for n, wait in enumerate(day.target_waits, 1)}
    return policy.model_copy(update={"pools": pools, "interval_seconds": STEP_SECONDS})


def compare(scenario: Scenario, policy: Policy) -> Comparison:
    day = make_day(scenario)
    policy = with_pools(policy, day)
    costs = policy.costs
    entries = {
        OURS: (scalers.voxlane(day, policy), policy.start_seconds),
        ORACLE: (scalers.oracle(day, policy, costs), 0),
        PEAK: (scalers.for_the_peak(day, policy, costs), 0),
        QUEUE: (scalers.queue_length(day, policy, costs, QUEUE_PART_OF_WAIT), policy.start_seconds),
    }
    return Comparison(day, policy, {name: play(day, policy, s, costs, start) for name, (s, start) in entries.items()})
