"""A made-up day of a company's recordings, and the week before it."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from ..config import Frozen
from ..estimates import HISTORY_DAYS

Array = NDArray[np.float64]

STEP_SECONDS = 10
STEPS = 86400 // STEP_SECONDS
TARGET_WAITS = (300, 120, 600)  # the businesses take these in turn
PEAK_HOURS = (9.5, 18.5)
BURST_SECONDS = 1800


class Scenario(Frozen):
    audio_hours: float = Field(300_000, ge=1, le=1e8)
    businesses: int = Field(20, ge=1, le=200)
    peak: float = Field(3, ge=1, le=4)  # times the mean rate
    burst: NonNegativeFloat = Field(1, le=100)  # times the mean rate, on top of one business's own
    job_seconds: PositiveFloat = Field(120, ge=1, le=36_000)
    seed: NonNegativeInt = 0

    @property
    def mean_rate(self) -> float:
        return self.audio_hours / 24


@dataclass(frozen=True)
class Day:
    target_waits: list[int]
    planned: Array  # [business, step]: the rate that a planner would expect
    most: Array  # [business]: the highest rate, burst included
    jobs: Array  # [business, step]
    audio: Array  # [business, step], in seconds
    past_audio: Array  # [business, step of the earlier days]


def make_day(scenario: Scenario) -> Day:
    """Business k is 1/k the size of the first. Each day has its own levels, slow swings, peak times and burst."""
    random = np.random.default_rng(scenario.seed)
    count = scenario.businesses
    sizes = 1 / np.arange(1, count + 1)
    means = scenario.mean_rate * sizes[:, None] / sizes.sum()
    hours = np.arange(STEPS) * STEP_SECONDS / 3600
    days = []
    for _ in range(HISTORY_DAYS + 1):
        knots = random.lognormal(0, 0.1, (count, 1)) * random.lognormal(0, 0.05, (count, 73))  # every 20 minutes
        swings = np.array([np.interp(hours, np.linspace(0, 24, 73), row) for row in knots])
        rates = means * swings * _shape(hours + random.normal(0, 0.15), scenario.peak)
        rates *= scenario.mean_rate / rates.sum(axis=0).mean()
        start, steps = random.integers(STEPS // 24, STEPS * 22 // 24), BURST_SECONDS // STEP_SECONDS
        rates[random.integers(count), start : start + steps] += scenario.burst * scenario.mean_rate
        jobs = random.poisson(rates * STEP_SECONDS / scenario.job_seconds).astype(float)
        days.append(random.gamma(jobs, scenario.job_seconds))  # the sum of that many exponential lengths
    waits = [wait for wait, _ in zip(cycle(TARGET_WAITS), range(count))]
    planned = means * _shape(hours, scenario.peak)
    return Day(waits, planned, rates.max(axis=1), jobs, days[-1], np.hstack(days[:-1]))


def _shape(hours: Array, peak: float) -> Array:
    """A quiet night and two bell-shaped peaks, with mean 1 and maximum `peak`."""
    bells: Array = np.sum([np.exp(-0.5 * ((hours - centre) / 1.1) ** 2) for centre in PEAK_HOURS], axis=0)
    return 1 + (peak - 1) * (bells - float(bells.mean())) / float(bells.max() - bells.mean())
