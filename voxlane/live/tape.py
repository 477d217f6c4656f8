"""The recent audio of a stream."""

import numpy as np

from voxlane.acoustic.features import Floats


class Tape:
    """Positions are samples from the start of the stream: whole numbers, so times cannot drift."""

    def __init__(self, channels: int, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.end = 0
        self._samples = np.zeros((channels, 0), np.float32)  # from `_origin`, with room to spare after `end`
        self._origin = 0
        self._needed = 0

    def append(self, block: Floats) -> None:
        size = block.shape[1]
        if self.end + size - self._origin > self._samples.shape[1]:
            kept = self.read(self._needed, self.end)
            self._samples = np.pad(kept, ((0, 0), (0, size + max(kept.shape[1] // 2, self.sample_rate))))
            self._origin = self._needed
        self._samples[:, self.end - self._origin : self.end - self._origin + size] = block
        self.end += size

    def read(self, start: int, end: int) -> Floats:
        """[channels, samples], as a view."""
        assert self._origin <= start <= end <= self.end
        return self._samples[:, start - self._origin : end - self._origin]

    def forget(self, before: int) -> None:
        self._needed = max(self._needed, before)
