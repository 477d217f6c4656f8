"""Best-path CTC decoding: the likeliest unit of each frame."""

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.units import Units
from voxlane.transcript import Word


def best_path(
    log_probs: NDArray[np.float32], units: Units, start: float, end: float, frame_seconds: float
) -> list[Word]:
    """A word lasts from its first unit's first frame to its last unit's last, and is as sure as its weakest unit."""
    best = log_probs.argmax(axis=1)
    firsts = np.flatnonzero(np.diff(best, prepend=-1))
    ends = np.append(firsts[1:], len(best))
    peaks = np.exp(np.maximum.reduceat(log_probs[np.arange(len(best)), best], firsts))
    kept = best[firsts] != units.blank
    firsts, ends, peaks = firsts[kept], ends[kept], peaks[kept]

    def time(frame: int) -> float:
        return round(min(start + int(frame) * frame_seconds, end), 3)

    return [
        Word(text, time(firsts[first]), time(ends[after - 1]), round(float(peaks[first:after].min()), 3))
        for text, first, after in units.words(best[firsts].tolist())
    ]
