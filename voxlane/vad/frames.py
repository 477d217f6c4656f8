"""The 20 ms frames that voice activity is decided on."""

from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxlane.acoustic.features import Floats

FRAME_SECONDS = 0.02
LEVEL_REACH_SECONDS = 1.0

Value = TypeVar("Value", np.float32, np.bool_)


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def split_frames(samples: Floats, sample_rate: int) -> Floats:
    """[frames, samples in a frame]. A last, partial frame is left out."""
    size = round(FRAME_SECONDS * sample_rate)
    return samples[: len(samples) // size * size].reshape(-1, size)


def nearby_peak(values: NDArray[Value], seconds: float = LEVEL_REACH_SECONDS) -> NDArray[Value]:
    """For each frame, the largest value within `seconds` of it."""
    reach = to_frames(seconds)
    peaks: NDArray[Value] = sliding_window_view(np.pad(values, reach), 2 * reach + 1).max(axis=1)
    return peaks


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and end (excluded) of each run of true frames."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
