"""Reading a hypothesis's times and confidences back from the marks that the search left."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxlane.search.jit import kernel, step
from voxlane.search.kernel import NO_MARK

UNIT, START, END = range(3)  # the rows of `spans`
# A beam holds only the closest rivals, so its vote is too sure. This power of the acoustic probability tempers it.
ACOUSTIC_POWER = 0.1


@step
def _trace(marks: NDArray[Any], mark: int, spans: NDArray[np.int32], peaks: NDArray[np.float64]) -> None:
    """Follow marks backwards, noting each unit's frames and its best log-probability in them."""
    position, end = len(peaks) - 1, 0
    while mark != NO_MARK:
        here = marks[mark]
        if not end:
            end, peaks[position] = here["frame"] + 1, -math.inf
        peaks[position] = max(peaks[position], here["log_prob"])
        if here["opens"]:
            spans[UNIT, position], spans[START, position], spans[END, position] = here["unit"], here["frame"], end
            position, end = position - 1, 0
        mark = here["previous"]


@step
def _vote(marks: NDArray[Any], mark: int, weight: float, spans: NDArray[np.int32], votes: NDArray[np.float64]) -> None:
    """Add `weight` to each unit that another alignment also has, in its frames or next to them."""
    for position in range(len(votes) - 1, -1, -1):
        while mark != NO_MARK and marks[mark]["frame"] > spans[END, position]:
            mark = marks[mark]["previous"]
        near = mark
        while near != NO_MARK and marks[near]["frame"] >= spans[START, position] - 1:
            if marks[near]["unit"] == spans[UNIT, position]:
                votes[position] += weight
                break
            near = marks[near]["previous"]


@kernel
def align(
    marks: NDArray[Any], beam: NDArray[Any], index: int, spans: NDArray[np.int32], scratch: NDArray[np.float64]
) -> None:
    """Fill `spans` [3, units] for one hypothesis of `beam`, and leave its confidences in row 0 of `scratch` [2, units].

    A unit's confidence is the share of the beam's probability that agrees with it. Its acoustic probability alone would
    say that every homophone which a language model or a hotword put right is probably wrong.
    """
    votes, peaks = scratch[0], scratch[1]
    _trace(marks, beam[index]["mark"], spans, peaks)
    best, total = -math.inf, 0.0
    for voter in beam:
        best = max(best, voter["score"])
    for voter in beam:
        weight = math.exp(voter["score"] - best)
        _vote(marks, voter["mark"], weight, spans, votes)
        total += weight
    for position in range(len(votes)):
        votes[position] *= math.exp(ACOUSTIC_POWER * peaks[position]) / total
