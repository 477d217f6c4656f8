"""Words on their way from spoken to written form, each with what is known about the gap after it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

from voxlane.text.punctuation.labels import Case, Mark, Pause
from voxlane.transcript import Transcript, needs_space

# The least silence, in seconds, for each kind of pause. CTC word times leave gaps of up to 0.25 s in fluent speech.
_SHORT_SECONDS = 0.3
_LONG_SECONDS = 0.7
_STOP_SECONDS = 1.5
# A word or two from the listener ("uh huh") in a brief gap is not a change of speaker.
_TURN_WORDS = 3


@dataclass(slots=True)
class Piece:
    """`segment` indexes the transcript's segments. A `fixed` piece, a hotword or a mask, keeps its spelling."""

    text: str
    start: float
    end: float
    confidence: float
    segment: int
    fixed: bool = False
    pause: Pause = Pause.STOP
    mark: Mark = Mark.NONE
    case: Case = Case.LOWER


def channel_pieces(transcript: Transcript) -> list[list[Piece]]:
    """The words of each channel in one list, whatever segments they are in."""
    hotwords = {(hit.channel, hit.start, hit.end) for hit in transcript.hotwords}
    channels: dict[int, list[Piece]] = {}
    for index, segment in enumerate(transcript.segments):
        channels.setdefault(segment.channel, []).extend(
            Piece(w.word, w.start, w.end, w.confidence, index, (segment.channel, w.start, w.end) in hotwords)
            for w in segment.words
        )
    starts = sorted(piece.start for pieces in channels.values() for piece in pieces)
    for pieces in channels.values():
        for piece, following in pairwise(pieces):
            piece.pause = _pause(piece.end, following.start, starts)
    return list(channels.values())


def _pause(start: float, end: float, word_starts: Sequence[float]) -> Pause:
    seconds = end - start
    if seconds < _SHORT_SECONDS:
        return Pause.NONE
    words_of_others = bisect_left(word_starts, end) - bisect_right(word_starts, start)
    if words_of_others >= (1 if seconds >= _STOP_SECONDS else _TURN_WORDS):
        return Pause.TURN
    return Pause.STOP if seconds >= _STOP_SECONDS else Pause.LONG if seconds >= _LONG_SECONDS else Pause.SHORT


def merged(pieces: Sequence[Piece], text: str) -> Piece:
    """One piece that lasts as long as `pieces` did. It belongs to the segment in which they began."""
    confidence = round(fmean(piece.confidence for piece in pieces), 3)
    first = pieces[0]
    return replace(
        pieces[-1], text=text, start=first.start, confidence=confidence, segment=first.segment, case=Case.LOWER
    )


class Line:
    """Words joined into one string for patterns to read, and the way back from characters to words."""

    def __init__(self, words: Sequence[str], endings: Iterable[str] | None = None) -> None:
        parts: list[str] = []
        self.starts: list[int] = []
        size, previous = 0, ""
        for word, ending in zip(words, endings or [""] * len(words), strict=True):
            space = " " if needs_space(previous, word) else ""
            self.starts.append(size + len(space))
            parts.append(space + word + ending)
            size += len(parts[-1])
            previous = word or previous
        self.text = "".join(parts)

    def words_in(self, start: int, end: int) -> range:
        """The indexes of the words that the characters from `start` up to `end` belong to."""
        return range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, end))
