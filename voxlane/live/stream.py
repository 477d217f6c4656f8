"""One live stream: bytes in, partials and finals out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voxlane.acoustic.features import Floats
from voxlane.errors import InputError
from voxlane.live.channel import Channel, Heard
from voxlane.live.events import Event, Final, Partial
from voxlane.live.listeners import ChunkListener, Listener, WindowListener
from voxlane.live.pcm import PcmDecoder, PcmFormat
from voxlane.live.tape import Tape
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder
from voxlane.text.redaction import redact_text
from voxlane.text.writer import Writer
from voxlane.transcript import Segment
from voxlane.vad.settings import Vad

MIN_CHUNK_SECONDS, CHUNK_SECONDS, MAX_CHUNK_SECONDS = 0.16, 0.64, 2.56
CONTEXT_WORDS = 48  # of each channel, for redaction: a cue and the longest number, with hesitations


@dataclass(frozen=True, kw_only=True)
class LiveOptions:
    chunk_seconds: float = CHUNK_SECONDS
    partials: bool = True
    redact: bool = False
    mix_channels: bool = False

    def __post_init__(self) -> None:
        if not MIN_CHUNK_SECONDS <= self.chunk_seconds <= MAX_CHUNK_SECONDS:
            limits = f"from {MIN_CHUNK_SECONDS} to {MAX_CHUNK_SECONDS}"
            raise InputError(f"chunk_seconds is {self.chunk_seconds}: it must be {limits}")


class LiveStream:
    """Made by `Transcriber.live`. It computes on the thread that calls it, and is for one thread at a time.

    Its events depend on the audio alone: never on the size of the packets, or on when they came.
    """

    def __init__(
        self, decoder: Decoder, bias: Bias, writer: Writer, vad: Vad, pcm: PcmFormat, options: LiveOptions
    ) -> None:
        def listener() -> Listener:
            if decoder.model.streams:
                return ChunkListener(decoder, bias, options.chunk_seconds)
            return WindowListener(decoder, bias, options.chunk_seconds if options.partials else None)

        if bias.scoring:
            from voxlane.search.beam import load_kernels

            load_kernels()
        self.warnings = tuple(map(redact_text, bias.warnings)) if options.redact else bias.warnings
        self.language = decoder.model.language
        self._writer, self._pcm, self._options = writer, pcm, options
        count = 1 if options.mix_channels else pcm.channels
        self._audio = PcmDecoder(pcm, decoder.model.sample_rate)
        self._tape = Tape(count, decoder.model.sample_rate)
        self._channels = [Channel(number, self._tape, vad, listener()) for number in range(count)]
        self._shown = [""] * count
        self._earlier: list[Segment] = []  # the last few utterances, as they were spoken
        self._finished = False

    @property
    def duration(self) -> float:
        """Seconds of audio pushed so far."""
        return self._pcm.seconds(self._audio.received)

    @property
    def seconds_wanted(self) -> float:
        """Less audio than this cannot bring about an event, so it may as well be gathered before it is pushed."""
        return min(channel.due for channel in self._channels) / self._tape.sample_rate - self.duration

    def push(self, data: bytes) -> list[Event]:
        """Add any number of bytes. Returns what they have brought about."""
        if self._finished:
            raise InputError("the stream has been finished")
        return self._hear(self._audio.push(data))

    def finish(self) -> list[Event]:
        """End the stream, and any utterance that is still open."""
        if self._finished:
            return []
        self._finished = True
        return [*self._hear(self._audio.finish()), *self._advance(last=True)]

    def run(self, packets: Iterable[bytes]) -> Iterator[Event]:
        """Push each packet as it comes, and then finish."""
        for packet in packets:
            yield from self.push(packet)
        yield from self.finish()

    def _hear(self, blocks: Iterable[Floats]) -> list[Event]:
        events: list[Event] = []
        for block in blocks:
            self._tape.append(block.mean(axis=0, keepdims=True) if self._options.mix_channels else block)
            events += self._advance(last=False)
            self._tape.forget(min(channel.needs for channel in self._channels))
        return events

    def _advance(self, *, last: bool) -> Iterator[Event]:
        for number, channel in enumerate(self._channels):
            for heard in channel.advance(last=last):
                if heard.is_final and heard.reading.words:
                    yield self._final(number, heard)
                elif self._options.partials and (partial := self._partial(number, heard)):
                    yield partial

    def _partial(self, channel: int, heard: Heard) -> Partial | None:
        """An utterance that ends with no words clears its partial."""
        words, _, end = heard.reading
        spoken = Segment.of(channel, words) if words else None
        text = spoken.text if spoken else ""
        if spoken and self._options.redact:
            text = self._writer.mask_partial(spoken, self._earlier)
        if text == self._shown[channel]:
            return None
        self._shown[channel] = text
        return Partial(channel, text, round(heard.start, 3), round(end, 3))

    def _final(self, channel: int, heard: Heard) -> Final:
        spoken = Segment.of(channel, heard.reading.words)
        final = Final(*self._writer.write_next(spoken, heard.reading.hotwords, self._earlier, self._options.redact))
        self._shown[channel] = ""
        if self._options.redact:
            self._remember(spoken)
        return final

    def _remember(self, spoken: Segment) -> None:
        room, kept = [CONTEXT_WORDS] * len(self._channels), []
        for segment in (spoken, *reversed(self._earlier)):
            if room[segment.channel] > 0:
                kept.append(segment)
                room[segment.channel] -= len(segment.words)
        self._earlier = kept[::-1]
