"""One reading of a stretch of speech, in units and frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Hypothesis:
    units: list[int]
    starts: list[int]  # the first frame of each unit
    ends: list[int]  # the frame after its last
    confidences: list[float]
    score: float  # acoustic, language model and hotwords together
    acoustic: float  # the CTC log-probability alone


def best_path(log_probs: NDArray[np.float32], blank: int) -> Hypothesis:
    """The likeliest unit of each frame, with repeats merged and blanks dropped. It needs no compiled code.

    There are no rivals to compare with, so a unit's confidence is its probability in its best frame.
    """
    if not len(log_probs):
        return Hypothesis([], [], [], [], 0.0, 0.0)
    units = log_probs.argmax(axis=1)
    scores = log_probs[np.arange(len(units)), units]
    starts = np.flatnonzero(np.diff(units, prepend=-1))
    ends, peaks = np.append(starts[1:], len(units)), np.exp(np.maximum.reduceat(scores, starts))
    said, total = units[starts] != blank, float(scores.sum())
    return Hypothesis(
        units[starts[said]].tolist(), starts[said].tolist(), ends[said].tolist(), peaks[said].tolist(), total, total
    )


def is_silent(log_probs: NDArray[np.float32], blank: int) -> bool:
    """Whether blank is the likeliest unit of every frame. It usually reads a single frame to find out."""
    doubtful = np.flatnonzero(log_probs[:, blank] < np.log(0.5))
    return all(log_probs[frame].argmax() == blank for frame in doubtful)
