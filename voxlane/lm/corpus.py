"""From text as a business has it to the tokens that a language model counts."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.units import is_chinese, split_words
from voxlane.errors import InputError, ModelError
from voxlane.lm.ngrams import BEGIN, END, SPECIAL_WORDS, UNKNOWN
from voxlane.lm.speller import Speller
from voxlane.text.spoken import HAN, clauses
from voxlane.textfile import read_text

SLOT = re.compile(r"\$[A-Za-z][A-Za-z0-9_]*")

# A slot passes through normalisation disguised as a word: this, then its name in hexadecimal written with letters.
_DISGUISE = "qxslot"
_HIDE_DIGITS, _SHOW_DIGITS = str.maketrans("0123456789", "ghijklmnop"), str.maketrans("ghijklmnop", "0123456789")
_RUN = re.compile(f"[{HAN}]+|[^{HAN} ]+")

Segmenter = Callable[[str], list[str]]


@dataclass(frozen=True, slots=True)
class Corpus:
    words: tuple[str, ...]  # words or unit spellings, and slots as $NAME
    tokens: NDArray[np.int32]  # the clauses end to end, each as <s>, its words, </s>
    unspellable: Counter[str]  # words that the acoustic model cannot write, and how often each occurs


def read_clauses(paths: Iterable[Path], language: str) -> Iterator[str]:
    """Each clause of the files, in spoken form, with slots disguised."""
    for path in paths:
        text = SLOT.sub(lambda slot: f" {_disguised(slot[0])} ", read_text(path))
        if not any(map(str.isalnum, text)):
            raise InputError(f"{path}: has no text")
        if "\\1-grams:" in text[:10_000]:
            raise InputError(f"{path}: is an ARPA model, not text; give it with --arpa")
        for line in text.splitlines():
            yield from clauses(line, language)


def word_segmenter(language: str, lexicon: Sequence[str]) -> Segmenter:
    """Splits a clause into words. For Chinese, the entries of `lexicon`, in spoken form, are kept whole."""
    if language != "zh":
        return split_words
    try:
        import rjieba
    except ImportError as error:
        raise ModelError(
            "splitting Chinese into words needs the lm extra: run pip install '.[lm]' in the checkout"
        ) from error
    jieba = rjieba.Jieba()
    for entry in lexicon:
        for run in filter(is_chinese, _RUN.findall(entry)):
            jieba.add_word(run, None, None)
    return lambda clause: [
        word for run in _RUN.findall(clause) for word in (jieba.cut(run) if is_chinese(run) else [run])
    ]


def over_words(text: Iterable[str], speller: Speller, segment: Segmenter, lexicon: Sequence[str] = ()) -> Corpus:
    """The words of `lexicon` are in the vocabulary even if the text lacks them."""
    known = [word for entry in lexicon for word in segment(entry) if speller.spell(word)]
    return _encode(map(segment, text), known, lambda word: [word] if speller.spell(word) else [], None)


def over_units(text: Iterable[str], speller: Speller) -> Corpus:
    """Every unit is in the vocabulary, so the model can write whatever the acoustic model can."""
    spellings = speller.units.spellings
    return _encode(
        map(split_words, text),
        filter(None, spellings),
        lambda word: [spellings[unit] for unit in speller.spell(word)],
        None if speller.space is None else spellings[speller.space],
    )


def _encode(
    text: Iterable[list[str]], known: Iterable[str], split: Callable[[str], list[str]], space: str | None
) -> Corpus:
    """`split` gives a word's tokens, or none if it cannot be spelled. `space` goes between two Latin words."""
    ids = {word: index for index, word in enumerate(dict.fromkeys([*SPECIAL_WORDS, *known]))}

    @cache
    def encoded(word: str) -> list[int]:
        pieces = [slot] if (slot := _revealed(word)) else split(word)
        return [ids.setdefault(piece, len(ids)) for piece in pieces]

    tokens, unspellable, total = array("i"), Counter[str](), 0
    for words in text:
        tokens.append(BEGIN)
        for position, word in enumerate(words):
            if space and position and not (is_chinese(word) or is_chinese(words[position - 1])):
                tokens.append(ids[space])
            if pieces := encoded(word):
                tokens.extend(pieces)
            else:
                tokens.append(UNKNOWN)
                unspellable[word] += 1
        tokens.append(END)
        total += len(words)
    if 2 * unspellable.total() >= total:
        examples = ", ".join(word for word, _ in unspellable.most_common(5))
        raise InputError(f"the model cannot write most of the text ({examples}); is it in the model's language?")
    return Corpus(tuple(ids), np.frombuffer(tokens, np.int32), unspellable)


def _disguised(slot: str) -> str:
    return _DISGUISE + slot.upper().encode().hex().translate(_HIDE_DIGITS)


def _revealed(word: str) -> str | None:
    if not re.fullmatch(f"{_DISGUISE}(?:[g-n][a-p])+", word):
        return None
    return bytes.fromhex(word.removeprefix(_DISGUISE).translate(_SHOW_DIGITS)).decode()
