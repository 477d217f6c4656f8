"""Splitting a word into a model's units, as the model itself would."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from voxlane.acoustic.units import WORD_START, Units, is_chinese, split_words


class Speller:
    """Uses the tokenizer in the model's folder. Without one, it takes the longest unit that fits, again and again."""

    def __init__(self, units: Units, folder: Path) -> None:
        self.units = units
        self._ids = {spelling: unit for unit, spelling in reversed(list(enumerate(units.spellings))) if spelling}
        self._longest = max(map(len, self._ids))
        self._marks_words = any(len(spelling) > 1 and spelling.startswith(WORD_START) for spelling in self._ids)
        self._upper = sum(map(str.isupper, units.symbols)) > sum(map(str.islower, units.symbols))
        self._tokenize = _tokenizer(folder)
        # A model whose pieces do not open words has a unit that stands between two Latin words.
        self.space = None if self._marks_words else self._ids.get(WORD_START)

    def spell(self, word: str) -> tuple[int, ...]:
        """The units of a word in spoken form, or none if the model cannot write it."""
        units: list[int] = []
        for part in split_words(word):
            pieces = self._pieces(part)
            if "".join(pieces).lstrip(WORD_START) != part or not all(piece in self._ids for piece in pieces):
                return ()
            units += (self._ids[piece] for piece in pieces)
        return tuple(units)

    def _pieces(self, word: str) -> list[str]:
        if word in self._ids and is_chinese(word):
            return [word]
        if self._tokenize and self._marks_words:
            return [piece.lower() for piece in self._tokenize(word.upper() if self._upper else word)]
        pieces, rest = [], WORD_START + word if self._marks_words else word
        while rest:
            length = next((length for length in range(self._longest, 1, -1) if rest[:length] in self._ids), 1)
            pieces.append(rest[:length])
            rest = rest[length:]
        return pieces


def _tokenizer(folder: Path) -> Callable[[str], list[str]] | None:
    if (folder / "tokenizer.json").exists():
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        return lambda word: list(tokenizer.encode(word, add_special_tokens=False).tokens)
    if (folder / "units.model").exists():
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_file=str(folder / "units.model"))
        return lambda word: list(processor.encode(word, out_type=str))
    return None
