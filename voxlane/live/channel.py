"""Finding where one channel's utterances begin and end, without waiting for the audio that follows."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from voxlane.live.listeners import Listener, Reading
from voxlane.live.tape import Tape
from voxlane.vad.frames import FRAME_SECONDS, to_frames
from voxlane.vad.segmenter import MIN_SPEECH, QUIET_WIDTH, Speech, is_copy, quietest_frame, stretches
from voxlane.vad.settings import Vad

# Each hop, the detector is run on the newest window. It judges the hop before again, now that it knows what followed.
HOP = to_frames(0.32)
WINDOW = to_frames(1.44)
REVISED = 2 * HOP
ONSET = to_frames(1.5)  # how far back an utterance can begin, from the moment that it is noticed
CUT_WITHIN = to_frames(2)  # an utterance in the last quarter of its room is cut at the quietest point of so long

# Where the detector hears speech without end, as in a noisy cab, blanks from the model end an utterance.
BLANK_SECONDS = 1.0  # after its last unit
WORDLESS_SECONDS = 5.0  # if it has none
UNHEARD_SECONDS = 0.5  # the last blanks go to the next utterance: they may hold a word that has yet to be emitted


class Heard(NamedTuple):
    start: float
    reading: Reading
    is_final: bool


class Channel:
    """Positions are 20 ms frames from the start of the stream."""

    def __init__(self, number: int, tape: Tape, vad: Vad, listener: Listener) -> None:
        self._number, self._tape, self._vad, self._listener = number, tape, vad, listener
        self._hop = round(FRAME_SECONDS * tape.sample_rate)
        self._before, after = to_frames(vad.pad_before_seconds), to_frames(vad.pad_after_seconds)
        self._pause = max(to_frames(vad.min_pause_seconds), self._before + after, 1)
        self._after = max(after, min(to_frames(listener.tail_seconds), self._pause - self._before))
        self._longest = to_frames(vad.max_seconds)
        self._origin = 0  # all before it is settled, and an open utterance begins here
        self._probability = np.zeros(0, np.float32)  # of speech, from `_origin` to `_judged`
        self._judged = 0
        self._is_open = False
        self._is_own = False  # the open utterance is known not to be a copy of another channel

    @property
    def needs(self) -> int:
        """The first sample that may still be read."""
        return max(0, min(self._origin, self._judged - WINDOW)) * self._hop

    @property
    def due(self) -> int:
        """Nothing happens until the tape reaches this sample."""
        return min(self._next_judging() * self._hop, self._next_partial())

    def advance(self, *, last: bool = False) -> Iterator[Heard]:
        """Call it whenever the tape has grown."""
        now = self._tape.end // self._hop
        if now >= (self._judged + 1 if last else self._next_judging()):
            self._judge(now)
            yield from self._settle(last)
        elif last:
            yield from self._settle(last)
        if self._tape.end >= self._next_partial():
            reading = self._listener.hear(self._speech(self._tape.end))
            yield Heard(self._origin * FRAME_SECONDS, reading, is_final=False)
            voiced, searched = self._listener.blanks()
            needed = max(BLANK_SECONDS, self._pause * FRAME_SECONDS + UNHEARD_SECONDS) if voiced else WORDLESS_SECONDS
            if searched - voiced >= needed:
                yield from self._close(min(self._origin + to_frames(searched - UNHEARD_SECONDS), self._judged))

    def _next_partial(self) -> int:
        return self._origin * self._hop + self._listener.wanted if self._is_own else sys.maxsize

    def _next_judging(self) -> int:
        """The detector can wait while words are coming: no pause could be long enough yet."""
        voiced, soonest = to_frames(self._listener.blanks()[0]), self._judged + HOP
        if not voiced or self._is_long(soonest + HOP - self._origin):
            return soonest
        return max(soonest, min(soonest + HOP, self._origin + voiced + self._pause))

    def _is_long(self, length: int) -> bool:
        return 4 * length > 3 * self._longest

    def _judge(self, now: int) -> None:
        first = max(0, now - WINDOW)
        samples = self._tape.read(first * self._hop, now * self._hop)[self._number]
        revised = max(self._origin, min(now - REVISED, self._judged))
        fresh = self._vad.detector(samples, self._tape.sample_rate)[revised - first :]
        self._probability, self._judged = np.append(self._probability[: revised - self._origin], fresh), now

    def _settle(self, last: bool) -> Iterator[Heard]:
        while len(self._probability):
            spans = stretches(self._probability, self._vad.threshold, self._pause)
            start, end = next(((start, end) for start, end, sure in spans if sure), (0, 0))
            if not self._is_open:
                if not end:
                    self._move_origin(max(self._origin, self._judged - ONSET - self._before))
                    return
                self._move_origin(self._origin + max(0, start - self._before))
                self._is_open = True
                continue
            length, quiet = len(self._probability), len(self._probability) - end
            is_long = self._is_long(length)
            if last or quiet >= self._pause or (is_long and quiet > self._pause // 2):
                # A stretch that the detector has taken back is still heard out, in case it holds a word.
                yield from self._close(self._origin + min((end or length) + self._after, length))
            elif is_long and (cut := self._cut(length, forced=length + HOP > self._longest)):
                yield from self._close(cut)
                self._probability[:MIN_SPEECH] = 1  # what follows is the same speech, and begins right here
            else:
                self._is_own = self._is_own or not self._is_copy(self._judged)
                return

    def _cut(self, length: int, *, forced: bool) -> int | None:
        """The quietest point lately. Unless `forced`, only if it has just passed: what follows it is heard twice."""
        first = self._judged - min(CUT_WITHIN, length // 2)
        samples = self._tape.read(first * self._hop, self._judged * self._hop)[self._number]
        cut = first + quietest_frame(samples, self._tape.sample_rate)
        return cut if forced or self._judged - cut <= HOP + QUIET_WIDTH // 2 else None

    def _close(self, end: int) -> Iterator[Heard]:
        if self._is_own or not self._is_copy(end):
            reading = self._listener.finish(self._speech(end * self._hop))
            yield Heard(self._origin * FRAME_SECONDS, reading, is_final=True)
        self._is_open = self._is_own = False
        self._move_origin(end)

    def _move_origin(self, frame: int) -> None:
        self._probability, self._origin = self._probability[frame - self._origin :], frame

    def _is_copy(self, end: int) -> bool:
        return is_copy(self._tape.read(self._origin * self._hop, end * self._hop), self._number)

    def _speech(self, end_sample: int) -> Speech:
        samples = self._tape.read(self._origin * self._hop, end_sample)[self._number]
        return Speech(self._number, self._origin * FRAME_SECONDS, end_sample / self._tape.sample_rate, samples)
