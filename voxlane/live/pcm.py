"""Raw audio, as a telephone system or a microphone sends it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import av
import numpy as np
from numpy.typing import NDArray

from voxlane.errors import InputError

Encoding = Literal["pcm16", "mulaw", "alaw"]

SAMPLE_BYTES = {"pcm16": 2, "mulaw": 1, "alaw": 1}
MIN_RATE, MAX_RATE = 1000, 384_000
STEP_SECONDS = 0.04


@dataclass(frozen=True)
class PcmFormat:
    """`pcm16` is signed and little-endian. Two channels are interleaved."""

    encoding: Encoding = "pcm16"
    sample_rate: int = 16000
    channels: int = 1

    def __post_init__(self) -> None:
        if self.encoding not in SAMPLE_BYTES:
            raise InputError(f"no encoding {self.encoding!r}: expected {', '.join(SAMPLE_BYTES)}")
        if not MIN_RATE <= self.sample_rate <= MAX_RATE:
            raise InputError(f"sample_rate is {self.sample_rate}: it must be from {MIN_RATE} to {MAX_RATE}")
        if self.channels not in (1, 2):
            raise InputError(f"a live stream has 1 or 2 channels, not {self.channels}")

    @property
    def frame_bytes(self) -> int:
        """The size of one sample of every channel."""
        return SAMPLE_BYTES[self.encoding] * self.channels

    def seconds(self, size: int) -> float:
        return size // self.frame_bytes / self.sample_rate

    def size(self, seconds: float) -> int:
        return round(seconds * self.sample_rate) * self.frame_bytes

    def to_pcm16(self, data: bytes) -> NDArray[np.int16]:
        """A whole number of samples, still interleaved."""
        if self.encoding == "pcm16":
            return np.frombuffer(data, "<i2")
        return _expansion(self.encoding)[np.frombuffer(data, np.uint8)]


@cache
def _expansion(encoding: str) -> NDArray[np.int16]:
    """What FFmpeg's G.711 decoder makes of each byte."""
    codec = av.AudioCodecContext.create(f"pcm_{encoding}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.sample_rate, codec.layout = 8000, av.AudioLayout("mono")
    return np.asarray(codec.decode(av.Packet(bytes(range(256))))[0].to_ndarray()[0], np.int16)


class PcmDecoder:
    """Packets of any size in, steps of a fixed size out. Nothing after this can tell where a packet ended."""

    def __init__(self, pcm: PcmFormat, sample_rate: int) -> None:
        self.received = 0
        self._pcm = pcm
        self._step = pcm.size(STEP_SECONDS)
        self._rest = b""
        self._layout = av.AudioLayout("mono" if pcm.channels == 1 else "stereo")
        self._resampler = av.AudioResampler("flt", self._layout, sample_rate, threads=1)

    def push(self, data: bytes) -> Iterator[NDArray[np.float32]]:
        """[channels, samples] at the rate asked for, full scale 1."""
        self.received += len(data)
        data = self._rest + data
        whole = len(data) - len(data) % self._step
        self._rest = data[whole:]
        for start in range(0, whole, self._step):
            yield from self._convert(data[start : start + self._step])

    def finish(self) -> Iterator[NDArray[np.float32]]:
        """Part of a sample at the very end is dropped."""
        if whole := len(self._rest) - len(self._rest) % self._pcm.frame_bytes:
            yield from self._convert(self._rest[:whole])
        yield from self._resample(None)

    def _convert(self, data: bytes) -> Iterator[NDArray[np.float32]]:
        frame = av.AudioFrame("s16", self._layout, len(data) // self._pcm.frame_bytes)
        frame.planes[0].update(self._pcm.to_pcm16(data).tobytes())
        frame.sample_rate = self._pcm.sample_rate
        return self._resample(frame)

    def _resample(self, frame: av.AudioFrame | None) -> Iterator[NDArray[np.float32]]:
        channels = self._pcm.channels
        for part in self._resampler.resample(frame):
            yield np.frombuffer(memoryview(part.planes[0]), np.float32, part.samples * channels).reshape(-1, channels).T
