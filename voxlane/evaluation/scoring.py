"""Counting errors. A token is a Chinese character or a word of another script, as spoken."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from voxlane.acoustic.units import split_words
from voxlane.text.spoken import spoken

Tokens = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Score:
    """Counts, which add up over recordings. `hotword_*` are the tokens and errors that lie inside a hotword."""

    tokens: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    hotword_tokens: int = 0
    hotword_errors: int = 0
    hotwords_said: int = 0
    hotwords_written: int = 0
    hotwords_right: int = 0

    def __add__(self, other: Score) -> Score:
        return Score(*(getattr(self, name) + getattr(other, name) for name in self.__dataclass_fields__))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def error_rate(self) -> float:
        """Where nothing was said, each token written counts as a whole error."""
        return self.errors / max(self.tokens, 1)

    @property
    def hotword_recall(self) -> float | None:
        return _ratio(self.hotwords_right, self.hotwords_said)

    @property
    def hotword_precision(self) -> float | None:
        return _ratio(self.hotwords_right, self.hotwords_written)

    @property
    def hotword_error_rate(self) -> float | None:
        return _ratio(self.hotword_errors, self.hotword_tokens)

    @property
    def other_error_rate(self) -> float | None:
        return _ratio(self.errors - self.hotword_errors, self.tokens - self.hotword_tokens)


def tokenise(text: str, language: str) -> Tokens:
    return tuple(split_words(spoken(text, language)))


def score(reference: str, hypothesis: str, language: str, hotwords: Iterable[str] = ()) -> Score:
    return score_tokens(tokenise(reference, language), tokenise(hypothesis, language), language, hotwords)


def score_tokens(said: Tokens, written: Tokens, language: str, hotwords: Iterable[str] = ()) -> Score:
    phrases, lengths = _phrase_index(tuple(hotwords), language)
    said_phrases, said_places = _find(said, phrases, lengths)
    written_phrases, written_places = _find(written, phrases, lengths)
    edits = Levenshtein.editops(said, written)
    kinds = Counter(edit.tag for edit in edits)
    return Score(
        tokens=len(said),
        substitutions=kinds["replace"],
        deletions=kinds["delete"],
        insertions=kinds["insert"],
        hotword_tokens=len(said_places),
        hotword_errors=sum(
            edit.dest_pos in written_places if edit.tag == "insert" else edit.src_pos in said_places for edit in edits
        ),
        hotwords_said=said_phrases.total(),
        hotwords_written=written_phrases.total(),
        hotwords_right=(said_phrases & written_phrases).total(),
    )


@lru_cache(maxsize=4)
def _phrase_index(hotwords: tuple[str, ...], language: str) -> tuple[frozenset[Tokens], list[int]]:
    phrases = frozenset(tokenise(phrase, language) for phrase in hotwords) - {()}
    return phrases, sorted({len(phrase) for phrase in phrases}, reverse=True)


def _find(tokens: Tokens, phrases: frozenset[Tokens], lengths: list[int]) -> tuple[Counter[Tokens], set[int]]:
    """How often each phrase occurs, and the positions that they cover."""
    found: Counter[Tokens] = Counter()
    places: set[int] = set()
    for length in lengths:
        for start in range(len(tokens) - length + 1):
            if (phrase := tokens[start : start + length]) in phrases:
                found[phrase] += 1
                places.update(range(start, start + length))
    return found, places


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
