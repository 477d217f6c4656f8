"""Cutting a transcript into subtitle cues that can be read in the time they are shown."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

from voxlane.text.dialogue import SENTENCE_ENDS, is_dialogue, speaker_prefix
from voxlane.transcript import Transcript, Word, join_words, needs_space

# Two lines of 42 Latin letters or 16 Chinese characters, which are two columns wide, as broadcasters ask.
_LINE_COLUMNS = {"zh": 32, "en": 42}
_MAX_SECONDS = 7.0
_MIN_SECONDS = 1.0
_MAX_SILENCE_SECONDS = 1.0
_MARKS = (*SENTENCE_ENDS, ",", "，")


@dataclass(frozen=True)
class Cue:
    channel: int
    start: float
    end: float
    lines: tuple[str, ...]


def cues(transcript: Transcript, *, name_speakers: bool) -> list[Cue]:
    """Cues in order of start. Those of one channel never overlap; those of two do when both speak at once."""
    channels: dict[int, list[Word]] = {}
    for segment in transcript.segments:
        words = (replace(word, word=" ".join(word.word.split())) for word in segment.words if word.word.strip())
        channels.setdefault(segment.channel, []).extend(words)
    is_named = name_speakers and is_dialogue(transcript)
    found = [
        cue
        for channel, spoken in channels.items()
        for sentence in _sentences(spoken)
        for cue in _cut(
            sentence,
            channel,
            speaker_prefix(channel, transcript.language) if is_named else "",
            _LINE_COLUMNS[transcript.language],
        )
    ]
    found.sort(key=lambda cue: (cue.start, cue.channel))
    # A brief cue lingers long enough to be read, but not into the next one or past the recording.
    limits = [cue.start for cue in found[1:]] + [transcript.duration]
    return [
        replace(cue, end=max(cue.end, cue.start + 0.001, min(cue.start + _MIN_SECONDS, limit)))
        for cue, limit in zip(found, limits, strict=False)
    ]


def _sentences(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Runs that no cue reaches beyond. A sentence too brief to be read alone stays with the next."""
    first = 0
    for index, (word, following) in enumerate(pairwise(words), 1):
        is_complete = word.word.endswith(SENTENCE_ENDS) and following.start - words[first].start >= _MIN_SECONDS
        if is_complete or following.start - word.end > _MAX_SILENCE_SECONDS:
            yield words[first:index]
            first = index
    if words:
        yield words[first:]


def _cut(words: Sequence[Word], channel: int, prefix: str, columns: int) -> Iterator[Cue]:
    """Cues of similar length, ending at marks and pauses where there are any."""
    first = 0
    while first < len(words):
        # No cue holds more words than columns, so looking three cues ahead is enough to balance them.
        ahead = words[first : first + 6 * columns]
        fitting = _fitting(ahead, columns, _width(prefix))
        size = fitting
        if fitting < len(ahead):
            even = len(ahead) / math.ceil(len(ahead) / fitting)
            size = max(range(1, fitting + 1), key=lambda n: _break_quality(ahead, n) - 2 * abs(n - even) / even)
        yield Cue(channel, ahead[0].start, ahead[size - 1].end, _lines(ahead[:size], prefix, columns))
        first += size


def _fitting(words: Sequence[Word], columns: int, indent: int) -> int:
    """How many of `words` fit in one cue: at least one, however long."""
    lines, used = 1, indent
    for index, (word, width) in enumerate(zip(words, _widths(words), strict=True)):
        used += width
        if index and used > columns:
            lines, used = lines + 1, _width(word.word)
        if index and (lines > 2 or word.end - words[0].start > _MAX_SECONDS):
            return index
    return len(words)


def _lines(words: Sequence[Word], prefix: str, columns: int) -> tuple[str, ...]:
    texts = [word.word for word in words]
    ends = list(accumulate(_widths(words), initial=_width(prefix)))
    if ends[-1] <= columns or len(words) == 1:
        return (prefix + join_words(texts),)

    def quality(size: int) -> tuple[int, float]:
        widest = max(ends[size], _width(join_words(texts[size:])))
        return -max(widest, columns), _break_quality(words, size) - 4 * widest / columns

    size = max(range(1, len(words)), key=quality)
    return prefix + join_words(texts[:size]), join_words(texts[size:])


def _break_quality(words: Sequence[Word], size: int) -> float:
    last = words[size - 1]
    splits_number_from_unit = last.word[-1].isdigit()
    return 1.2 * last.word.endswith(_MARKS) + min(words[size].start - last.end, 0.8) - 0.5 * splits_number_from_unit


def _widths(words: Sequence[Word]) -> Iterator[int]:
    """The columns that each word adds to a line, with the space before it."""
    previous = ""
    for word in words:
        yield needs_space(previous, word.word) + _width(word.word)
        previous = word.word


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
