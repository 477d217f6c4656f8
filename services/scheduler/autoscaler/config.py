"""What the operator tells the policy. A rate is in audio seconds a second, which is also audio hours an hour."""

from datetime import datetime, time, timedelta
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from ...common.options import Strict

# Every pool has its own workers for these. Triton serves all pools.
STAGES = ("vad", "acoustic", "decoder", "punct")
TRITON = "triton"
LIVE = "live"

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


class Frozen(Strict):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Costs(Frozen):
    """Core-seconds for an hour of audio, until a pool has measured its own. The defaults are `en` on a Zen 5."""

    vad: PositiveFloat = 4.3
    acoustic: PositiveFloat = 1.8
    triton: PositiveFloat = 43
    decoder: PositiveFloat = 1.3
    punct: PositiveFloat = 0.6

    def by_stage(self) -> dict[str, float]:
        """Seconds for a second of audio."""
        return {stage: cost / 3600 for stage, cost in self}


class Replica(Frozen):
    cores: PositiveFloat  # what it takes of the budget
    slots: PositiveFloat  # the messages that it works on at full speed at once


# As in the chart's values. An acoustic worker mostly waits for Triton, so it has many slots and little CPU.
REPLICAS = {
    "vad": Replica(cores=0.5, slots=0.5),
    "acoustic": Replica(cores=0.5, slots=16),
    "decoder": Replica(cores=0.5, slots=0.5),
    "punct": Replica(cores=0.25, slots=0.25),
    TRITON: Replica(cores=8, slots=8),
}


class Peak(Frozen):
    """Hours in which a pool is kept ready for a rate. An end that is not after the start is on the next day."""

    start: time
    end: time
    audio_hours_per_hour: PositiveFloat
    days: tuple[Day, ...] = DAYS

    def covers(self, moment: datetime) -> bool:
        clock = moment.time()
        if self.start < self.end:
            return self.start <= clock < self.end and DAYS[moment.weekday()] in self.days
        began = moment if clock >= self.start else moment - timedelta(days=1)
        return not self.end <= clock < self.start and DAYS[began.weekday()] in self.days


class Live(Frozen):
    min_replicas: PositiveInt = 1  # a refused stream leaves no backlog, so nothing would wake them from zero
    max_replicas: PositiveInt = 32
    lanes: PositiveInt = 8  # of one worker
    spare: NonNegativeFloat = 0.5  # a stream cannot wait for a Pod, so this part of those in use is kept free
    idle_first: bool = True


class Pool(Frozen):
    target_wait_seconds: PositiveFloat = 300
    weight: PositiveFloat = 1
    min_replicas: NonNegativeInt = 0
    max_replicas: PositiveInt | None = None
    time_zone: ZoneInfo = Field(default_factory=lambda: ZoneInfo("UTC"))
    peaks: tuple[Peak, ...] = ()
    live: Live | None = None

    def scheduled_rate(self, *times: float) -> float:
        return max(
            (
                peak.audio_hours_per_hour
                for peak in self.peaks
                if any(peak.covers(datetime.fromtimestamp(at, self.time_zone)) for at in times)
            ),
            default=0,
        )


class Policy(Frozen):
    pools: dict[str, Pool] = Field(default_factory=dict)
    budget_cores: PositiveFloat | None = None
    partitions: PositiveInt = 32
    parts_in_flight: PositiveInt = 8
    triton_min_replicas: NonNegativeInt = 0
    triton_max_replicas: PositiveInt | None = None
    costs: Costs = Costs()
    replicas: dict[str, Replica] = REPLICAS
    headroom: NonNegativeFloat = 0.03
    start_seconds: PositiveFloat = 90  # from asking for a Pod to its being ready
    hold_seconds: NonNegativeFloat = 300
    idle_seconds: NonNegativeFloat = 600
    interval_seconds: PositiveFloat = 10

    @field_validator("replicas")
    @classmethod
    def _every_stage(cls, replicas: dict[str, Replica]) -> dict[str, Replica]:
        if replicas.keys() != REPLICAS.keys():
            raise ValueError(f"give exactly these: {', '.join(REPLICAS)}")
        return replicas
