"""Marks and capitals for written words, which may be longer than the tagger's tokens (a name, 4.2, a Chinese word)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from voxlane.text.en.spelling import MONTHS, WEEKDAYS
from voxlane.text.punctuation.labels import SYMBOLS, Case, Mark, Pause
from voxlane.text.punctuation.tagger import Tagger
from voxlane.text.spoken import HAN, TOKEN, spoken

_CLOSERS = "\"')\\]”’）》】」"
_HAS_MARK = re.compile(f"[,.?!:;，。？！、：；…][{_CLOSERS}]*$")
_ENDS_SENTENCE = re.compile(f"[.?!。？！][{_CLOSERS}]*$")
_WORD = re.compile(rf"(?:[{HAN}]|\d{{4}}年|[^\s{HAN}，。？！、（《“]+)(?:[{_CLOSERS}，。？！、：；…]|\s*[,.?!](?!\w))*")
_FIRST_LETTER = re.compile(r"^[\"'(“‘]*[^\W\d_]")
_VERB_MONTHS = ("may", "march")
_ALWAYS_CAPITAL = frozenset(("i", "i'm", "i'd", "i'll", "i've", *WEEKDAYS, *MONTHS)).difference(_VERB_MONTHS)
_LONGEST_ACRONYM = 6


class Punctuator:
    def __init__(self, language: str, folder: Path | None = None) -> None:
        self.language = language
        self._tagger = Tagger(language, folder)

    def tag(self, words: Sequence[str], pauses: Sequence[Pause]) -> list[tuple[Mark, Case]]:
        """The mark after each word and its case, given the pause after it. No mark can fall inside a word."""
        tokens: list[str] = []
        token_pauses: list[Pause] = []
        lasts: list[int | None] = []
        for word, pause in zip(words, pauses, strict=True):
            if said := _tokens(word, self.language):
                tokens += said
                token_pauses += [min(pause, Pause.NONE)] * (len(said) - 1) + [pause]
            lasts.append(len(tokens) - 1 if said else None)
        marks, cases = self._tagger.tag(tokens, token_pauses)
        return [(Mark.NONE, Case.LOWER) if last is None else (marks[last], cases[last]) for last in lasts]

    def attach(self, words: Sequence[str], tags: Sequence[tuple[Mark, Case]]) -> list[str]:
        """Each word with its mark, unless it has one already, and in English with its capitals."""
        symbols = SYMBOLS[self.language]
        marked = [
            word + symbols[mark] if mark and not _HAS_MARK.search(word) else word
            for word, (mark, _) in zip(words, tags, strict=True)
        ]
        if self.language != "en":
            return marked
        neighbours = zip([".", *marked], marked, [*marked[1:], ""], tags, strict=False)
        return [_capitalised(word, case, before, after) for before, word, after, (_, case) in neighbours]

    def punctuate_text(self, text: str) -> str:
        """`text` with marks and capitals added. Its spacing, digits and own marks are kept."""
        words = _WORD.findall(text)
        written = iter(self.attach(words, self.tag(words, [Pause.UNKNOWN] * len(words))))
        return _WORD.sub(lambda _: next(written), text)


@lru_cache(maxsize=32768)
def _tokens(word: str, language: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(spoken(word, language)))


def _capitalised(word: str, case: Case, before: str, after: str) -> str:
    if not word.islower():  # a spelling such as iPhone is the user's own
        return word
    bare = word.rstrip(",.?")
    if case == Case.UPPER and bare.isascii() and bare.isalpha() and len(bare) <= _LONGEST_ACRONYM:
        return word.upper()
    is_month = bare in _VERB_MONTHS and after[:1].isdigit()
    if case or is_month or bare in _ALWAYS_CAPITAL or _ENDS_SENTENCE.search(before):
        capitalised = _FIRST_LETTER.sub(lambda match: match[0].upper(), word)
        return capitalised if capitalised.lower() == word else word  # ß would become SS
    return word
