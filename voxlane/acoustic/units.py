"""A model's output alphabet: characters, or word pieces in which ▁ opens a word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from voxlane.text.spoken import HAN
from voxlane.transcript import needs_space

WORD_START = "▁"

_CHARACTER = re.compile(f"([{HAN}])")
_WORD = re.compile(f"[{HAN}]|[^{HAN} ]+")


def split_words(text: str) -> list[str]:
    """Split spoken-form text at spaces. A Chinese character is a word of its own."""
    return _WORD.findall(text)


def is_chinese(word: str) -> bool:
    """Whether `word` opens with a Chinese character."""
    return _CHARACTER.match(word) is not None


@dataclass(frozen=True)
class Units:
    symbols: tuple[str, ...]
    blank: int

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """What each unit writes, in lower case. Blank, `<unk>` and `<sos/eos>` write nothing."""
        return tuple("" if symbol[0] == "<" and symbol[-1] == ">" else symbol.lower() for symbol in self.symbols)

    @cached_property
    def letters(self) -> tuple[str, ...]:
        """The spellings with a space at each word boundary, so on both sides of a Chinese character."""
        return tuple(_CHARACTER.sub(r" \1 ", spelling).replace(WORD_START, " ") for spelling in self.spellings)

    @cached_property
    def alphabet(self) -> frozenset[str]:
        """Every character that the model can write, and the space."""
        return frozenset(" " + "".join(self.letters))

    def words(self, ids: Sequence[int]) -> list[tuple[str, int, int]]:
        """Group units into words: the text of each, and the range of `ids` it came from (end excluded).

        A Chinese character is a word of its own.
        """
        words: list[tuple[str, int, int]] = []
        opens = True
        for position, unit in enumerate(ids):
            spelling = self.spellings[unit]
            opens = opens or spelling.startswith(WORD_START)
            text = spelling.strip(WORD_START)
            if not text:
                continue
            if opens or not needs_space(words[-1][0], text):
                words.append((text, position, position + 1))
            else:
                words[-1] = (words[-1][0] + text, words[-1][1], position + 1)
            opens = spelling.endswith(WORD_START)
        return words
