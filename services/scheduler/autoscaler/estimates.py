"""What the autoscaler learns by watching: how fast jobs arrive, how long they are, and what each stage costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp
from statistics import median_low

from ...common.ledger.load import BusinessLoad

# A business's recordings are taken to be two-minute calls until it has sent some.
FIRST_JOB_SECONDS = 120
REMEMBERED_JOBS = 500
REMEMBERED_SECONDS = 600
# The configured costs count as this much measured audio, so that one odd job moves nothing.
PRIOR_AUDIO_SECONDS = 600

HISTORY_DAYS = 7
LOOK_SECONDS = 300


@dataclass(frozen=True)
class Traffic:
    """One business's."""

    jobs_per_second: float = 0
    seen_jobs: float = 1
    seen_seconds: float = FIRST_JOB_SECONDS

    def updated(self, load: BusinessLoad, elapsed: float, smoothing_seconds: float) -> "Traffic":
        kept, remembered = exp(-elapsed / smoothing_seconds), exp(-load.done_jobs / REMEMBERED_JOBS)
        return Traffic(
            kept * self.jobs_per_second + (1 - kept) * load.arrived_jobs / elapsed,
            remembered * self.seen_jobs + load.done_jobs,
            remembered * self.seen_seconds + load.done_seconds,
        )

    def job_seconds(self, load: BusinessLoad) -> float:
        """Jobs in progress count too, or the first batch of long recordings would pass for calls until one ended."""
        return max(1.0, (self.seen_seconds + load.read_seconds) / (self.seen_jobs + load.read_jobs))


@dataclass(frozen=True)
class Effort:
    """Fading sums of the audio done, the time that stages spent on it, and the time that their slots were there."""

    audio_seconds: float = 0
    spent: Mapping[str, float] = field(default_factory=dict)
    offered: Mapping[str, float] = field(default_factory=dict)

    def updated(self, loads: Sequence[BusinessLoad], slots: Mapping[str, float], elapsed: float) -> "Effort":
        if not any(load.done_jobs or load.unread_jobs or load.read_jobs for load in loads):
            return self  # a pool wakes knowing what it knew
        kept = exp(-elapsed / REMEMBERED_SECONDS)
        return Effort(
            kept * self.audio_seconds + sum(load.done_seconds for load in loads),
            {s: kept * self.spent.get(s, 0) + sum(load.stage_seconds.get(s, 0) for load in loads) for s in slots},
            {s: kept * self.offered.get(s, 0) + count * elapsed for s, count in slots.items()},
        )

    def working(self, stage: str) -> float:
        """The part of the time spent that can have been work. What exceeds the slots' time was queueing for them."""
        spent = self.spent.get(stage, 0)
        return min(1, self.offered[stage] / spent) if spent else 1

    def cost(self, stage: str, prior: float, working: float) -> float:
        """Slot-seconds for a second of audio."""
        measured = self.spent.get(stage, 0) * working
        return (measured + prior * PRIOR_AUDIO_SECONDS) / (self.audio_seconds + PRIOR_AUDIO_SECONDS)


def past_stretches(now: float, start_seconds: float) -> list[tuple[tuple[float, float], tuple[float, float]]]:
    """For each earlier day: the minutes up to this time, and those that a Pod asked for now would serve first."""
    days = (now - day * 86400 for day in range(1, HISTORY_DAYS + 1))
    return [((at - LOOK_SECONDS, at), (at + start_seconds, at + start_seconds + LOOK_SECONDS)) for at in days]


def usual_rise(days: Sequence[tuple[float, float]]) -> float:
    """From the rates of `past_stretches`. The median, so that one day's burst is not expected again."""
    return max(0, median_low(after - before for before, after in days)) if days else 0
