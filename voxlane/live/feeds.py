"""Files and pipes as the packets of a live stream."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from types import SimpleNamespace
from typing import IO, NamedTuple, cast

import av
import numpy as np

from voxlane.audio import DEMUXERS, NOT_AUDIO, Recording
from voxlane.errors import AudioError
from voxlane.live.pcm import STEP_SECONDS, PcmFormat

FILE_RATE = 16000
READ_BYTES = 1 << 14


class Feed(NamedTuple):
    pcm: PcmFormat
    packets: Iterable[bytes]
    warnings: list[str]  # complete once the packets are


@contextmanager
def open_feed(file: IO[bytes], name: str, raw: PcmFormat | None, *, mix_channels: bool = False) -> Iterator[Feed]:
    """Unless it is `raw`, the audio is in a container. An unbuffered pipe is passed on as it arrives."""
    if raw:
        yield Feed(raw, iter(lambda: file.read(READ_BYTES), b""), [])
    elif file.seekable():
        with Recording(file, FILE_RATE, mix_channels=mix_channels, name=name) as recording:
            blocks = recording.blocks()
            first = next(blocks, np.zeros((1, 0), np.float32))
            samples = (np.rint(block.T * 32768).clip(-32768, 32767) for block in chain([first], blocks))
            packets = (block.astype("<i2").tobytes() for block in samples)
            yield Feed(PcmFormat("pcm16", FILE_RATE, len(first)), packets, recording.warnings)
    else:
        yield _piped(file, name, mix_channels)


def _piped(file: IO[bytes], name: str, mix_channels: bool) -> Feed:
    def frames() -> Iterator[av.AudioFrame]:
        # By default FFmpeg would study several seconds of the stream before it gave out the first.
        options = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "none", "probesize": "32"}
        reader = cast("IO[bytes]", SimpleNamespace(read=file.read))
        try:
            with av.open(reader, "r", container_options=options, metadata_errors="ignore") as container:
                for packet in container.demux(container.streams.audio[0]):
                    yield from packet.decode()
        except (av.FFmpegError, IndexError) as error:
            raise AudioError(f"{name}: {NOT_AUDIO}; for raw audio, give its encoding and sample rate") from error

    decoded = frames()
    if not (first := next(decoded, None)):
        return Feed(PcmFormat(), [], ["it holds no audio"])
    pcm = PcmFormat("pcm16", first.sample_rate, 1 if mix_channels else first.layout.nb_channels)

    def packets() -> Iterator[bytes]:
        resampler = av.AudioResampler("s16", "mono" if pcm.channels == 1 else "stereo", pcm.sample_rate)
        for frame in chain([first], decoded, [None]):
            try:
                yield from (part.to_ndarray().tobytes() for part in resampler.resample(frame))
            except (av.FFmpegError, ValueError) as error:
                raise AudioError(f"{name}: its sample rate or channels change part of the way through") from error

    return Feed(pcm, packets(), [])


def in_steps(feed: Feed, *, paced: bool) -> Iterator[bytes]:
    """Small packets. If `paced`, each is held back until the moment at which it would have been spoken."""
    started, sent, step = time.monotonic(), 0, feed.pcm.size(STEP_SECONDS if paced else 0.5)
    for packet in feed.packets:
        for start in range(0, len(packet), step):
            sent += len(piece := packet[start : start + step])
            if paced:
                time.sleep(max(0, started + feed.pcm.seconds(sent) - time.monotonic()))
            yield piece
