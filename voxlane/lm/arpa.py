"""The ARPA text format for back-off n-gram models. Its scores are base-10 logs."""

from __future__ import annotations

import gzip
import math
import re
from array import array
from itertools import pairwise
from pathlib import Path

import numpy as np

from voxlane.errors import InputError
from voxlane.lm.corpus import SLOT
from voxlane.lm.ngrams import ABSENT, END, NEVER, SPECIAL_WORDS, NgramModel
from voxlane.textfile import read_text

_LN_10 = math.log(10)
_DECLARED = re.compile(r"^ngram\s+(\d+)\s*=\s*(\d+)", re.MULTILINE)
_SECTION = re.compile(r"^[ \t]*\\(?:(\d+)-grams:|end\\)", re.MULTILINE)
_LINE = re.compile(r"\S[^\n]*")
_FIELD = re.compile(r"[^ \t\r]+")  # not str.split(): a word may be a wide space


def read_arpa(path: Path) -> NgramModel:
    """Read a model, lower-casing its words. Of n-grams that differ only in case, the likeliest is kept."""
    text = read_text(path, if_too_large="prune it first, for example with SRILM's ngram -prune")
    sections = list(_SECTION.finditer(text))
    if len(sections) < 2 or sections[-1][1] is not None:
        raise InputError(f"{path}: not a whole ARPA file, which runs from \\data\\ to \\end\\")
    declared = {int(order): int(count) for order, count in _DECLARED.findall(text, 0, sections[0].start())}
    if [int(section[1] or 0) for section in sections[:-1]] != list(range(1, len(declared) + 1)):
        raise InputError(f"{path}: its n-gram sections do not match the orders in its header")

    vocabulary = _Vocabulary()
    model = NgramModel(())
    for order, (section, following) in enumerate(pairwise(sections), 1):
        ids, numbers = array("i"), array("d")
        for line in _LINE.finditer(text, section.end(), following.start()):
            try:
                _read_ngram(_FIELD.findall(line[0]), order, vocabulary, ids, numbers)
            except ValueError as error:
                number = text.count("\n", 0, line.start()) + 1
                raise InputError(f"{path}, line {number}: {error}") from None
        if len(ids) != order * declared.get(order, -1):
            raise InputError(f"{path}: has {len(ids) // order} {order}-grams, not the number in its header")
        if order == 1:
            if END not in ids:
                raise InputError(f"{path}: has no </s>, so no sentence could end")
            model = NgramModel(tuple(vocabulary.ids))
            # Files may leave out <unk> and <s>.
            ids.extend(range(len(SPECIAL_WORDS)))
            numbers.extend([NEVER / _LN_10, 0.0] * len(SPECIAL_WORDS))
        rows, scores = np.array(ids, np.int32).reshape(-1, order), np.array(numbers).reshape(-1, 2) * _LN_10
        if len(rows) and (model.order < order - 1 or (model.find(rows[:, :-1]) == ABSENT).any()):
            raise InputError(f"{path}: a {order}-gram's first {order - 1} words are not listed as a {order - 1}-gram")
        likeliest = np.argsort(-scores[:, 0], kind="stable")
        if len(rows):
            model = model.with_level(rows[likeliest], scores[likeliest, 0], scores[likeliest, 1])
    model.levels[-1].backoffs[:] = 0
    return model


class _Vocabulary:
    def __init__(self) -> None:
        self.ids = {word: index for index, word in enumerate(SPECIAL_WORDS)}
        self.as_written: dict[str, int] = {}

    def add(self, word: str) -> None:
        folded = word.upper() if SLOT.fullmatch(word) else word.lower()
        self.as_written[word] = self.ids.setdefault(folded, len(self.ids))


def _read_ngram(fields: list[str], order: int, vocabulary: _Vocabulary, ids: array[int], numbers: array[float]) -> None:
    if not order + 1 <= len(fields) <= order + 2:
        raise ValueError(f"expected a score, {order} words and perhaps a back-off weight")
    log_prob, backoff = float(fields[0]), float(fields[-1]) if len(fields) > order + 1 else 0.0
    if not (log_prob <= 1e-4 and backoff < 99):
        raise ValueError("the scores are not log-probabilities")
    if order == 1:
        vocabulary.add(fields[1])
    try:
        ids.extend([vocabulary.as_written[word] for word in fields[1 : order + 1]])
    except KeyError as error:
        raise ValueError(f"{error} is not among the 1-grams") from None
    numbers.extend((max(log_prob, -99.0), max(backoff, -99.0)))


def write_arpa(model: NgramModel, path: Path) -> None:
    """A name that ends in .gz is packed."""
    words = np.array(model.words, object)
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {order}={len(level.keys)}\n" for order, level in enumerate(model.levels, 1))
        for order, level in enumerate(model.levels, 1):
            file.write(f"\n\\{order}-grams:\n")
            columns = level.log_probs / _LN_10, words[model.rows(order)], level.backoffs / _LN_10
            for log_prob, ngram, backoff in zip(*columns, strict=True):
                file.write(f"{log_prob:.6f}\t{' '.join(ngram)}" + (f"\t{backoff:.6f}\n" if backoff else "\n"))
        file.write("\n\\end\\\n")
