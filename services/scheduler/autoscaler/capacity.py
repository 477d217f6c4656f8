"""From a rate of audio to the workers and lanes that carry it. Costs are in seconds for a second of audio."""

from collections.abc import Mapping
from math import ceil

from .config import STAGES, TRITON, Policy

# The mean length of a recording for each of its parts.
PART_SECONDS = 30


def replica_rates(policy: Policy, costs: Mapping[str, float]) -> dict[str, float]:
    """The rate that one replica of each stage carries. An acoustic slot is also taken while it waits for Triton."""
    held = {**costs, "acoustic": costs["acoustic"] + costs[TRITON]}
    return {stage: policy.replicas[stage].slots / held[stage] for stage in (*STAGES, TRITON)}


def replicas_for(rate: float, replica_rate: float) -> int:
    return ceil(round(rate / replica_rate, 9))


def lane_rate(policy: Policy, costs: Mapping[str, float], job_seconds: float) -> float:
    """How fast one recording goes when it never queues. Only its middle stages work on several parts at once."""
    parts = min(policy.parts_in_flight, max(1, job_seconds / PART_SECONDS))
    return 1 / (costs["vad"] + costs["punct"] + (costs["acoustic"] + costs[TRITON] + costs["decoder"]) / parts)
