"""From the winning hypothesis to timed words, with hotwords and names in the user's spelling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.units import Units, split_words
from voxlane.search.hypothesis import Hypothesis
from voxlane.search.patterns import pattern_of
from voxlane.search.phrases import Phrase
from voxlane.transcript import Word


class Span(NamedTuple):
    """A word or phrase, and its range of a hypothesis's units (end excluded)."""

    text: str
    first: int
    end: int


def find_hotwords(words: Sequence[Span], hotwords: Mapping[str, Phrase], longest: int) -> list[Span]:
    """The phrases among `words`, from the left and longest first. `longest` is the most words that a phrase has."""
    patterns = [pattern_of(split_words(word.text)) for word in words] if hotwords else []
    found, first = [], 0
    while first < len(patterns):
        pattern, match, following = " ", None, first + 1
        for last in range(first, min(first + longest, len(words))):
            pattern += patterns[last][1:]
            if (phrase := hotwords.get(pattern)) and phrase.weight >= 0:
                match, following = Span(phrase.text, words[first].first, words[last].end), last + 1
        if match:
            found.append(match)
        first = following
    return found


def plain_words(hypothesis: Hypothesis, units: Units) -> list[Span]:
    return [Span(*word) for word in units.words(hypothesis.units)]


def overlay(words: Sequence[Span], phrases: Sequence[Span]) -> list[Span]:
    """`words`, with each phrase in place of those it covers. Of phrases that overlap, the longer wins."""
    if not phrases:
        return list(words)
    taken: set[int] = set()
    kept = []
    for span in [*sorted(phrases, key=lambda phrase: phrase.first - phrase.end), *words]:
        if taken.isdisjoint(places := range(span.first, span.end)):
            taken.update(places)
            kept.append(span)
    return sorted(kept, key=lambda span: span.first)


def timed(span: Span, hypothesis: Hypothesis, speech: EncodedSpeech, frame_seconds: float) -> Word:
    """A word lasts from its first unit to its last, and is as sure as its weakest."""
    start = min(speech.start + hypothesis.starts[span.first] * frame_seconds, speech.end)
    end = min(speech.start + hypothesis.ends[span.end - 1] * frame_seconds, speech.end)
    confidence = min(1.0, *hypothesis.confidences[span.first : span.end])
    return Word(span.text, round(start, 3), round(end, 3), round(confidence, 3))
