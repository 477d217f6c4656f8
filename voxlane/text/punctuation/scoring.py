"""Precision, recall and F1 of marks against punctuated text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from voxlane.text.punctuation.labels import Mark, Pause, Token
from voxlane.text.punctuation.tagger import Tagger


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float
    count: int

    @classmethod
    def of(cls, correct: int, predicted: int, expected: int) -> Score:
        f1 = 2 * correct / max(predicted + expected, 1)
        return cls(correct / max(predicted, 1), correct / max(expected, 1), f1, expected)


def evaluate(tagger: Tagger, tokens: Sequence[Token], pauses: Sequence[Pause] | None = None) -> dict[str, Score]:
    """Tag `tokens` as one text, so that no line end gives a mark away, and score the result."""
    marks, _ = tagger.tag([token.text for token in tokens], pauses)
    return score([token.mark for token in tokens], marks)


def score(expected: Sequence[Mark], predicted: Sequence[Mark]) -> dict[str, Score]:
    """A score for each mark, and `overall`, which pools their counts. The wrong mark is both a miss and a stray."""
    correct = Counter(mark for mark, guess in zip(expected, predicted, strict=True) if mark == guess)
    counts = (correct, Counter(predicted), Counter(expected))
    marks = [mark for mark in Mark if mark]
    groups = {mark.name.lower(): [mark] for mark in marks} | {"overall": marks}
    return {name: Score.of(*(sum(count[mark] for mark in group) for count in counts)) for name, group in groups.items()}
