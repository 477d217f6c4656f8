"""Recordings in, transcripts out, in one process."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.model import AcousticModel
from voxlane.errors import AudioError, InputError
from voxlane.live.pcm import Encoding, PcmFormat
from voxlane.live.stream import CHUNK_SECONDS, LiveOptions, LiveStream
from voxlane.pipeline import Outcome, Pipeline, Progress, Task
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder
from voxlane.search.patterns import Phrases
from voxlane.sources import AudioSource
from voxlane.text.writer import Writer
from voxlane.transcript import HotwordHit, Segment, Transcript
from voxlane.vad.settings import Vad

Decoded = tuple[Segment | None, list[HotwordHit]]


def decode_segment(decoder: Decoder, bias: Bias, speech: EncodedSpeech) -> Decoded:
    words, hits = decoder.decode(speech, bias)
    return Segment.of(speech.channel, words) if words else None, hits


def assemble(outcome: Outcome[Decoded], bias: Bias, language: str) -> Transcript:
    """The transcript of one recording, in the words as they were spoken."""
    return Transcript.of(
        (segment for segment, _ in outcome.results if segment),
        language=language,
        duration=outcome.duration,
        hotwords=(hit for _, hits in outcome.results for hit in hits),
        warnings=(*outcome.warnings, *bias.warnings),
    )


class Transcriber:
    """A loaded model and its settings. Make one and keep it: any number of threads may call it at once.

    `model` is "zh", "en", a WeNet package or an imported folder; the first use downloads and converts it, with a
    progress bar on a terminal. `lm` is a folder from `voxlane lm build`. `punct` is on, off, or a folder from
    `voxlane punct train`, and `itn` writes numbers as digits. `threads` is the most cores that all calls together use.
    """

    def __init__(
        self,
        model: str | Path | AcousticModel,
        *,
        lm: str | Path | None = None,
        vad: str | Vad = "webrtc",
        rescore: bool = True,
        punct: bool | str | Path = True,
        itn: bool = True,
        threads: int | None = None,
    ) -> None:
        vad = Vad.named(vad) if isinstance(vad, str) else vad
        self.model = model if isinstance(model, AcousticModel) else AcousticModel.load(model, progress=True)
        self.rescore = rescore
        self._vad = vad
        self.pipeline = Pipeline(self.model, vad, threads)
        self.decoder = Decoder(self.model, lm=lm, rescore=rescore)
        self._writer = Writer(self.model.language, punct=punct, itn=itn)

    def transcribe(
        self,
        audio: AudioSource,
        *,
        hotwords: Phrases | Bias = (),
        slots: Mapping[str, Phrases] | None = None,
        mix_channels: bool = False,
        redact: bool = False,
        progress: Progress | None = None,
    ) -> Transcript:
        """Transcribe a path, a file's bytes or a binary file object. Raises `AudioError` if it cannot be read."""
        bias = self.prepare(hotwords, slots)
        outcome = self.pipeline.run(Task(audio, partial(decode_segment, self.decoder, bias), mix_channels), progress)
        return self.write(assemble(outcome, bias, self.model.language), redact=redact)

    def transcribe_many(
        self,
        audios: Iterable[AudioSource],
        *,
        hotwords: Phrases | Bias = (),
        slots: Mapping[str, Phrases] | None = None,
        mix_channels: bool = False,
        redact: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Transcript | AudioError]:
        """Work on several recordings at once, and yield for each, in order, its transcript or its error."""
        bias = self.prepare(hotwords, slots)
        decode = partial(decode_segment, self.decoder, bias)
        for outcome in self.pipeline.run_many((Task(audio, decode, mix_channels) for audio in audios), progress):
            if isinstance(outcome, AudioError):
                yield outcome
            else:
                yield self.write(assemble(outcome, bias, self.model.language), redact=redact)

    def live(
        self,
        *,
        encoding: Encoding = "pcm16",
        sample_rate: int = 16000,
        channels: int = 1,
        hotwords: Phrases | Bias = (),
        slots: Mapping[str, Phrases] | None = None,
        mix_channels: bool = False,
        redact: bool = False,
        chunk_seconds: float = CHUNK_SECONDS,
        partials: bool = True,
    ) -> LiveStream:
        """Open a stream of raw audio. Shorter chunks give earlier partials, for more CPU and more errors."""
        pcm = PcmFormat(encoding, sample_rate, channels)
        options = LiveOptions(chunk_seconds=chunk_seconds, partials=partials, redact=redact, mix_channels=mix_channels)
        return LiveStream(self.decoder, self.prepare(hotwords, slots), self._writer, self._vad, pcm, options)

    def prepare(self, hotwords: Phrases | Bias = (), slots: Mapping[str, Phrases] | None = None) -> Bias:
        """Compile hotwords and slots once, to pass as `hotwords` to many calls."""
        if not isinstance(hotwords, Bias):
            return self.decoder.bias(hotwords, slots)
        if slots:
            raise InputError("give the slots to prepare(), together with the hotwords")
        return hotwords

    def encode(self, audio: AudioSource) -> list[EncodedSpeech]:
        """The encoder states of each stretch of speech in order of time, for decoding in several ways."""
        stretches = self.pipeline.run(Task(audio, lambda speech: speech)).results
        return sorted(stretches, key=lambda speech: (speech.start, speech.channel))

    def write(self, spoken: Transcript, *, redact: bool = False) -> Transcript:
        """The text stages: punctuation, numbers and redaction."""
        with self.pipeline.stopwatch("text"):
            return self._writer.write(spoken, redact=redact)
