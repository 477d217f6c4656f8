"""The two ways to hear one channel's utterances as they grow: chunk by chunk, or by reading the newest part again.

A listener is shown the open utterance from its beginning, ever longer, and at last once more with its true end, which
may lie before what it has already heard.
"""

from __future__ import annotations

import sys
from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.passages import MIN_PEAK, encode_passage
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder
from voxlane.search.hypothesis import Hypothesis, best_path
from voxlane.transcript import HotwordHit, Word
from voxlane.vad.segmenter import Speech

LEFT_SECONDS = 5.12  # how far back a chunk attends, so that a late one costs no more than an early one
# Causal models emit late, so an utterance keeps this much of the pause that ends it.
TAIL_SECONDS = 0.2
# In all the hypotheses that are rescored. A long utterance gets fewer, or its final would hold up a core for a second.
RESCORED_UNITS = 320

WINDOW_SECONDS = 4.0  # the most that is encoded again for one partial
OVERLAP_SECONDS = 1.0  # the start of a window only gives context to the rest
REREADING = 3  # seconds encoded for partials, at most, for each second of speech
PASSAGE_SECONDS = 8.0  # a short utterance is encoded behind the channel's earlier speech, up to this length


class Reading(NamedTuple):
    """The words of an utterance up to the time `end`."""

    words: list[Word]
    hotwords: list[HotwordHit]
    end: float


class Listener(Protocol):
    tail_seconds: float

    @property
    def wanted(self) -> int:
        """How many samples the utterance must have for the next partial."""

    def hear(self, speech: Speech) -> Reading:
        """The first pass, once `wanted` is met."""

    def blanks(self) -> tuple[float, float]:
        """Within the utterance: when its last unit ended (0 if it has none), and up to when it has been searched."""

    def finish(self, speech: Speech) -> Reading:
        """The last word on this utterance. The next call begins another."""


class _BestPath:
    """In place of a beam search. Of each frame it keeps the likeliest unit and its score."""

    def __init__(self, blank: int) -> None:
        self._units = np.array([blank])  # led by a blank, which is no frame
        self._scores = np.zeros(0, np.float32)

    def advance(self, log_probs: NDArray[np.float32]) -> None:
        self._units = np.append(self._units, log_probs.argmax(axis=1))
        self._scores = np.append(self._scores, log_probs.max(axis=1))

    def best(self) -> list[Hypothesis]:
        heard, numbers = np.unique(self._units, return_inverse=True)
        log_probs = np.where(numbers[1:, None] == np.arange(len(heard)), self._scores[:, None], np.float32(-np.inf))
        path = best_path(log_probs, int(numbers[0]))
        return [replace(path, units=heard[path.units].tolist())]


class ChunkListener:
    """For causal models: each sample is encoded and searched once, and the N best are rescored at the end."""

    tail_seconds = TAIL_SECONDS

    def __init__(self, decoder: Decoder, bias: Bias, chunk_seconds: float) -> None:
        self._decoder, self._bias, self._model = decoder, bias, decoder.model
        self._chunk_frames = max(1, round(chunk_seconds / self._model.frame_seconds))
        self._left_chunks = max(1, round(LEFT_SECONDS / self._model.frame_seconds / self._chunk_frames))
        self._begin()

    def _begin(self) -> None:
        self._encoder = self._model.open_stream(self._chunk_frames, self._left_chunks)
        self._search = self._decoder.begin(self._bias) or _BestPath(self._model.units.blank)
        self._states: list[NDArray[np.float16]] = []
        self._fed = 0  # samples
        self._peak = 1e-9
        self._frames = 0
        self._voiced = 0  # frames, up to the last whose likeliest unit is not blank

    @property
    def wanted(self) -> int:
        return self._fed + self._encoder.samples_wanted

    def hear(self, speech: Speech) -> Reading:
        self._feed(speech)
        end = speech.start + self._frames * self._model.frame_seconds
        # As offline, hotwords and the language model may not make words out of noise.
        found = self._search.best() if self._voiced else []
        return self._read(found[0], replace(speech, end=end)) if found else Reading([], [], end)

    def blanks(self) -> tuple[float, float]:
        return self._voiced * self._model.frame_seconds, self._frames * self._model.frame_seconds

    def finish(self, speech: Speech) -> Reading:
        frames = round((speech.end - speech.start) / self._model.frame_seconds)
        if self._frames < frames:
            self._feed(speech)
            self._advance(self._encoder.finish())
        reading = self._rescore(speech, frames) if self._voiced and frames else Reading([], [], speech.end)
        self._begin()
        return reading

    def _feed(self, speech: Speech) -> None:
        """Quiet speech is raised as it is offline, by the utterance's peak so far."""
        if len(new := speech.samples[self._fed :]):
            self._fed += len(new)
            self._peak = max(self._peak, float(np.abs(new).max()))
            self._advance(self._encoder.push(new * np.float32(max(1, MIN_PEAK / self._peak))))

    def _advance(self, states: NDArray[np.float16]) -> None:
        if not len(states):
            return
        log_probs = self._model.log_probs(states)
        if len(voiced := np.flatnonzero(log_probs.argmax(axis=1) != self._model.units.blank)):
            self._voiced = self._frames + int(voiced[-1]) + 1
        self._frames += len(states)
        self._states.append(states)
        self._search.advance(log_probs)

    def _rescore(self, speech: Speech, frames: int) -> Reading:
        states, search = np.vstack(self._states)[:frames], self._search
        found = search.best() if isinstance(search, _BestPath) else self._decoder.rivals(search)
        # The search may have run on into the next utterance. Rivals that differ only there are one, the best of them.
        distinct: dict[tuple[int, ...], Hypothesis] = {}
        for hypothesis in found:
            units = hypothesis.units[: bisect_left(hypothesis.starts, frames)]
            distinct.setdefault(tuple(units), replace(hypothesis, units=units))
        if not any(distinct):
            return Reading([], [], speech.end)
        rivals = list(distinct.values())[: max(1, RESCORED_UNITS // max(map(len, distinct)))]
        return self._read(self._decoder.choose(rivals, states), speech)

    def _read(self, hypothesis: Hypothesis, speech: Speech) -> Reading:
        place = EncodedSpeech(speech.channel, speech.start, speech.end, self._states[0][:0])
        return Reading(*self._decoder.words(hypothesis, place, self._bias), speech.end)


class WindowListener:
    """For full-context models: partials from the newest few seconds, and a final decoded as it would be offline."""

    tail_seconds = 0.0

    def __init__(self, decoder: Decoder, bias: Bias, chunk_seconds: float | None) -> None:
        """Without `chunk_seconds` there are no partials."""
        self._decoder, self._bias, self._model = decoder, bias, decoder.model
        self._chunk_seconds = chunk_seconds
        self._hop = round(self._model.frame_seconds * self._model.sample_rate)
        # Only a model that normalises over its whole input gains by earlier speech.
        self._room = round(PASSAGE_SECONDS / self._model.frame_seconds) * (self._model.card.features.dialect == "nemo")
        self._earlier = np.zeros(0, np.float32)
        self._states: NDArray[np.float16] | None = None
        self._heard_seconds = 0.0

    @property
    def wanted(self) -> int:
        if self._chunk_seconds is None:
            return sys.maxsize
        # The wait is a fixed share of the window that will then be encoded.
        wait = max(self._chunk_seconds, min(self._heard_seconds / (REREADING - 1), WINDOW_SECONDS / REREADING))
        return round((self._heard_seconds + wait) * self._model.sample_rate)

    def hear(self, speech: Speech) -> Reading:
        seconds, frame_seconds = speech.end - speech.start, self._model.frame_seconds
        known, overlap = 0 if self._states is None else len(self._states), round(OVERLAP_SECONDS / frame_seconds)
        first = max(0, min(round((seconds - WINDOW_SECONDS) / frame_seconds), known - overlap))
        window = replace(speech, samples=speech.samples[first * self._hop :])
        states = encode_passage(self._model, [window])[0].states
        if first and self._states is not None:
            states = np.vstack([self._states[: first + overlap], states[overlap:]])
        self._states, self._heard_seconds = states, seconds
        best = self._decoder.search(self._model.log_probs(states), self._bias)[0]
        encoded = EncodedSpeech(speech.channel, speech.start, speech.end, states)
        return Reading(*self._decoder.words(best, encoded, self._bias), speech.end)

    def blanks(self) -> tuple[float, float]:
        """None are counted, so that finals are the same with partials as without."""
        return 0.0, 0.0

    def finish(self, speech: Speech) -> Reading:
        self._states, self._heard_seconds = None, 0.0
        frames = min(self._room - len(speech.samples) // self._hop, len(self._earlier) // self._hop)
        passage = [speech]
        if frames > 0:
            earlier = self._earlier[-frames * self._hop :]
            passage.insert(0, Speech(speech.channel, 0, frames * self._model.frame_seconds, earlier))
        if self._room:
            self._earlier = np.append(self._earlier, speech.samples)[-self._room * self._hop :]
        for encoded in encode_passage(self._model, passage)[len(passage) - 1 :]:
            return Reading(*self._decoder.decode(encoded, self._bias), speech.end)
        return Reading([], [], speech.end)
