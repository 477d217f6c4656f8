"""Decoding a recording as a stream of sample blocks, so that memory does not grow with its length."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import PurePath
from types import SimpleNamespace
from typing import IO, cast

import av
import numpy as np
from numpy.typing import NDArray

from voxlane.errors import AudioError
from voxlane.sources import AudioSource, open_seekable, source_name

Samples = NDArray[np.float32]

MAX_HOURS = 24
MAX_CHANNELS = 8
BLOCK_SECONDS = 20
GATHERED_SAMPLES = 32768
# A shorter disagreement between timestamps and samples is jitter or codec delay. A longer one is missing audio.
GAP_SECONDS = 0.25
PRE_ROLL_SECONDS = 1  # a codec needs some audio before the point at which it is entered

# FFmpeg's demuxers for files that hold their own audio, with the suffixes to look for in a folder. Playlists (hls,
# dash, concat) are absent on purpose: they would have FFmpeg open other files and URLs.
DEMUXERS = {
    "wav": ".wav .wave", "w64": ".w64", "aiff": ".aif .aiff .aifc", "au": ".au", "caf": ".caf", "nistsphere": ".sph",
    "flac": ".flac", "ape": ".ape", "wv": ".wv", "mp3": ".mp3 .mp2 .mpga", "aac": ".aac", "ac3": ".ac3", "eac3": "",
    "ogg": ".ogg .oga .ogv .opus .spx", "amr": ".amr .awb", "gsm": ".gsm", "g722": ".g722", "g729": ".g729",
    "alaw": ".al", "mulaw": ".ul", "sln": ".sln", "dss": ".dss", "mov": ".mp4 .m4a .m4b .m4v .mov .3gp .3gpp .3g2",
    "matroska": ".webm .weba .mkv .mka", "avi": ".avi", "asf": ".wma .wmv .asf", "flv": ".flv",
    "mpegts": ".ts .mts .m2ts", "mpeg": ".mpg .mpeg",
}  # fmt: skip
SUFFIXES = frozenset(" ".join(DEMUXERS.values()).split())
# Frames with no container around them. FFmpeg makes up their timestamps and guesses their length.
BARE_STREAMS = ("mp3", "aac", "amr", "ac3", "eac3")
NOT_AUDIO = "not audio in a supported format, or its header is damaged"


def known_suffix(name: str) -> str:
    """The name's suffix in lower case if it is one of audio or video, and otherwise nothing."""
    suffix = PurePath(name).suffix.lower()
    return suffix if suffix in SUFFIXES else ""


class Recording:
    """An open recording. `duration` and `warnings` are complete once `blocks` has been read to its end."""

    def __init__(self, source: AudioSource, sample_rate: int, *, mix_channels: bool = False, name: str = "") -> None:
        """A format without a header is known only by its suffix. Give `name` where `source` has lost its own."""
        self.sample_rate = sample_rate
        self.duration = 0.0
        self.warnings: list[str] = []
        self.name = name or source_name(source)
        self._mix_channels = mix_channels
        self._damaged = False
        self._stream: av.AudioStream | None = None
        with ExitStack() as resources:
            try:
                self._open(open_seekable(source, resources), resources)
            except OSError as error:
                raise self._error(error.strerror or str(error)) from error
            self._resources = resources.pop_all()

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def expected_seconds(self) -> float | None:
        """The length that the header states, or that FFmpeg guesses from the bit rate."""
        if self._stream is None:
            return 0.0
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def blocks(self) -> Iterator[Samples]:
        """[channels, samples] at `sample_rate`, full scale 1, about `BLOCK_SECONDS` at a time."""
        if self._stream is None:
            return
        parts: list[Samples] = []
        held = 0
        for part in self._resample(self._decode(self._stream), self._origin):
            parts.append(part)
            held += part.shape[1]
            if held >= BLOCK_SECONDS * self.sample_rate:
                yield self._join(parts)
                parts, held = [], 0
        if held:
            yield self._join(parts)
        if self._damaged and not self.duration:
            raise self._error(NOT_AUDIO)
        if self._damaged or self._ends_early(self._stream):
            self.warnings.append(f"the file is cut off or damaged: {self.duration:.1f} s could be read")

    def excerpt(self, start: float, seconds: float) -> Iterator[Samples]:
        """In place of `blocks`: that stretch alone, in short pieces, without decoding what lies before it."""
        if self._stream is None:
            return
        if start > PRE_ROLL_SECONDS:
            with suppress(av.FFmpegError):  # a file that cannot be entered there is decoded from its start
                self._container.seek(round((self._origin + start - PRE_ROLL_SECONDS) * av.time_base))
        frames = self._decode(self._stream)
        first = next((frame for frame in frames if not isinstance(frame, float)), None)
        if first is None:
            return
        entry = min((first.time or 0) - self._origin, start) if start > PRE_ROLL_SECONDS else 0
        position, wanted = round((entry - start) * self.sample_rate), round(seconds * self.sample_rate)
        for part in self._resample(chain([first], frames), self._origin + entry):
            if (piece := part[:, max(0, -position) : wanted - position]).size:
                yield np.nan_to_num(piece, posinf=0, neginf=0)
            position += part.shape[1]
            if position >= wanted:
                return

    @property
    def _origin(self) -> float:
        """The timestamp of the recording's first moment."""
        return (self._container.start_time or 0) / av.time_base

    def _open(self, file: IO[bytes], resources: ExitStack) -> None:
        if not (head := file.read(12)):
            self.warnings.append("the file is empty")
            return
        self._unfinished = _is_unfinished(file, head)
        options = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "none"}
        options["sample_rate"] = "8000"  # read only for headerless telephone audio, where the default is 44.1 kHz
        if head.endswith(b"WAVE"):  # FFmpeg looks for disguised MP3 in 32 packets, for longer than a clip takes to read
            options["max_probe_packets"] = "4"
        # FFmpeg gets the bytes and a known suffix, and never a name, which it could take for a URL.
        name = "audio" + known_suffix(self.name)
        reader = SimpleNamespace(name=name, read=file.read, seek=file.seek, tell=file.tell)
        try:
            # Tags in GBK are common, and of no interest here.
            container = av.open(cast("IO[bytes]", reader), "r", container_options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            no_index = "an MP4 file whose index is missing or damaged, as when a recording is cut off"
            raise self._error(no_index if head[4:8] == b"ftyp" else NOT_AUDIO) from error
        self._container = resources.enter_context(container)
        tracks = container.streams.audio
        if not tracks:
            raise self._error("it has no audio track")
        self._stream = tracks[0]
        if self._stream.codec_context is None:
            raise self._error("its audio codec is not supported")
        if not self._stream.sample_rate:  # only its name suggested a format
            raise self._error(NOT_AUDIO)
        if len(tracks) > 1:
            self.warnings.append(f"the file has {len(tracks)} audio tracks: only the first was transcribed")
        self._check_limits(self._stream.channels, 0 if self._length_is_a_guess() else self.expected_seconds or 0)

    def _check_limits(self, channels: int, seconds: float) -> None:
        if channels > MAX_CHANNELS:
            raise self._error(f"it has {channels} channels, and the limit is {MAX_CHANNELS}")
        if seconds > MAX_HOURS * 3600:
            raise self._error(f"it is longer than the limit of {MAX_HOURS} hours: split it")

    def _decode(self, stream: av.AudioStream) -> Iterator[av.AudioFrame | float]:
        """Every frame that can be had and, in place of a packet that cannot be decoded, its length in seconds."""
        stream.codec_context.thread_count = 1
        try:
            for packet in self._container.demux(stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    # Phones mark silence in AMR with stub packets, which FFmpeg rejects.
                    self._damaged |= not (stream.codec_context.name.startswith("amr") and packet.size <= 6)
                    yield float((packet.duration or 0) * (stream.time_base or 0))
        except av.FFmpegError:
            self._damaged = True
        except IndexError:
            pass  # PyAV raises it after the last packet, if a stream began in the middle of the file

    def _resample(self, frames: Iterator[av.AudioFrame | float], clock: float) -> Iterator[Samples]:
        """Follows changes of rate in joined files, and fills gaps with silence so that later times stay true.

        `clock` is the timestamp that the next frame should have.
        """
        converter: _Converter | None = None
        timed = self._container.format.name not in BARE_STREAMS

        def silence(seconds: float, before: _Converter) -> Iterator[Samples]:
            self._check_limits(0, self.duration + seconds)
            yield from before.take()
            for left in range(round(seconds * self.sample_rate), 0, -self.sample_rate):
                yield np.zeros((before.layout.nb_channels, min(left, self.sample_rate)), np.float32)

        try:
            for frame in frames:
                if isinstance(frame, float):
                    if converter:
                        yield from silence(frame, converter)
                        clock += frame
                    continue
                if not (converter and converter.takes(frame)):
                    self._check_limits(frame.layout.nb_channels, 0)
                    yield from converter.finish() if converter else ()
                    converter = _Converter(frame, converter.layout if converter else frame.layout, self.sample_rate)
                if timed and (time := frame.time) is not None and time - clock > GAP_SECONDS:
                    yield from silence(time - clock, converter)
                    clock = time
                clock += frame.samples / frame.sample_rate
                yield from converter.push(frame)
            yield from converter.finish() if converter else ()
        except av.FFmpegError as error:
            raise self._error("its sample rate or channel layout cannot be converted") from error

    def _join(self, parts: list[Samples]) -> Samples:
        block = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), np.float32)
        np.concatenate(parts, axis=1, out=block)
        self.duration += block.shape[1] / self.sample_rate
        self._check_limits(0, self.duration)
        if not np.isfinite(block).all():
            self._damaged = True
            block[~np.isfinite(block)] = 0
        return block.mean(axis=0, keepdims=True) if self._mix_channels else block

    def _length_is_a_guess(self) -> bool:
        # An MP3 that states its length (in a Xing frame) also states an encoder delay.
        name = self._container.format.name
        return name in BARE_STREAMS and not (name == "mp3" and self._container.start_time)

    def _ends_early(self, stream: av.AudioStream) -> bool:
        if self._unfinished:
            return True
        # A length taken from the container may be that of a video which outlasts its sound.
        trusted = not self._length_is_a_guess() and (stream.duration or len(self._container.streams) == 1)
        return bool(trusted) and self.duration < (self.expected_seconds or 0) - GAP_SECONDS

    def _error(self, cause: str) -> AudioError:
        return AudioError(f"{self.name}: {cause}")


class _Converter:
    """Frames like `first` to float samples. A call costs more than a frame's samples do, so it gathers frames first."""

    def __init__(self, first: av.AudioFrame, layout: av.AudioLayout, sample_rate: int) -> None:
        self.layout = layout
        self._setup = (first.format.name, first.layout, first.sample_rate)
        self._gathered = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", layout, sample_rate, threads=1)

    def takes(self, frame: av.AudioFrame) -> bool:
        return self._setup == (frame.format.name, frame.layout, frame.sample_rate)

    def push(self, frame: av.AudioFrame) -> list[Samples]:
        frame.pts = None
        self._gathered.write(frame)
        return self.take() if self._gathered.samples >= GATHERED_SAMPLES else []

    def take(self) -> list[Samples]:
        frame = self._gathered.read()
        return self._convert(frame) if frame else []

    def finish(self) -> list[Samples]:
        return self.take() + self._convert(None)

    def _convert(self, frame: av.AudioFrame | None) -> list[Samples]:
        parts = self._resampler.resample(frame)
        return [np.asarray(part.to_ndarray(), np.float32).reshape(-1, self.layout.nb_channels).T for part in parts]


def _is_unfinished(file: IO[bytes], head: bytes) -> bool:
    """Whether a WAV or Ogg file stops short. FFmpeg takes their length from what is there, and so cannot tell."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 65536))  # an Ogg page is shorter than this
    tail = file.read()
    file.seek(0)
    if head.startswith(b"RIFF"):
        # A writer that cannot seek back leaves a size near 2 or 4 GiB. Some count the 8 bytes before the size.
        return size < int.from_bytes(head[4:8], "little") < 0x7FFF0000
    if head.startswith(b"OggS"):
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or not page[5] & 4 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False
