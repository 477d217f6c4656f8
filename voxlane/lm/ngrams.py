"""A back-off n-gram model, held as sorted arrays so that every operation is one NumPy pass over an order."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
UNKNOWN, BEGIN, END = range(3)
NEVER = -99 * np.log(10)  # ARPA's way to write probability zero
ABSENT = -1

Rows = NDArray[np.int32]  # [n-grams, n] of word ids
Indices = NDArray[np.int64]
Scores = NDArray[np.float64]  # natural logs


@dataclass(frozen=True, slots=True)
class Level:
    """The n-grams of one order. A key is `context * len(words) + word`; `context` indexes the level below."""

    keys: Indices  # ascending
    log_probs: Scores
    backoffs: Scores


@dataclass(frozen=True, slots=True)
class NgramModel:
    """`words` opens with SPECIAL_WORDS. `levels[0]` holds every word, in order, and `levels[n - 1]` the n-grams."""

    words: tuple[str, ...]
    levels: tuple[Level, ...] = ()

    @property
    def order(self) -> int:
        return len(self.levels)

    @property
    def size(self) -> int:
        return sum(len(level.keys) for level in self.levels)

    def with_level(self, rows: Rows, log_probs: Scores, backoffs: Scores | None = None) -> NgramModel:
        """Add the next order. Every row's context must be in the model. Of repeated rows, the first counts."""
        keys, first = np.unique(self.find(rows[:, :-1]) * len(self.words) + rows[:, -1], return_index=True)
        level = Level(keys, log_probs[first], np.zeros(len(keys)) if backoffs is None else backoffs[first])
        return NgramModel(self.words, (*self.levels, level)) if len(keys) else self

    def contexts(self, order: int) -> Indices:
        """For each n-gram of this order, the index of its first n - 1 words in the level below."""
        return self.levels[order - 1].keys // len(self.words)

    def rows(self, order: int) -> Rows:
        """The words of each n-gram of this order."""
        rows = np.empty((len(self.levels[order - 1].keys), order), np.int32)
        index: Indices | slice = slice(None)
        for column in reversed(range(order)):
            index, rows[:, column] = np.divmod(self.levels[column].keys[index], len(self.words))
        return rows

    def find(self, rows: Rows) -> Indices:
        """Each row's index in its level, or ABSENT. A row of no words is index 0."""
        index = np.zeros(len(rows), np.int64)
        for column in range(rows.shape[1]):
            index = self._find_after(column, index, rows[:, column])
        return index

    def log_probs(self, rows: Rows) -> Scores:
        """log P(a row's last word | the words before it), backing off where the model lacks the n-gram."""
        scores, pending = np.zeros(len(rows)), np.arange(len(rows))
        for level in reversed(range(min(rows.shape[1], self.order))):
            ngrams = rows[pending, -level - 1 :]
            context = self.find(ngrams[:, :-1])
            index = self._find_after(level, context, ngrams[:, -1])
            found = index != ABSENT
            scores[pending[found]] += self.levels[level].log_probs[index[found]]
            if level:
                backs_off = ~found & (context != ABSENT)
                scores[pending[backs_off]] += self.levels[level - 1].backoffs[context[backs_off]]
            pending = pending[~found]
        return scores

    def leftovers(self, order: int) -> tuple[Scores, Scores, Scores]:
        """What back-off weights are made of, as plain probabilities.

        For each context of this order: the mass that its own n-grams leave, and the mass that the same words leave
        after the shorter context. Then, for each n-gram, its probability after the shorter context.
        """
        contexts, count = self.contexts(order), len(self.levels[order - 2].keys)
        shorter = np.exp(self.log_probs(self.rows(order)[:, 1:]))
        left = 1 - np.bincount(contexts, np.exp(self.levels[order - 1].log_probs), count)
        return np.maximum(left, 1e-12), np.maximum(1 - np.bincount(contexts, shorter, count), 1e-12), shorter

    def normalised(self) -> NgramModel:
        """With the back-off weights that make each context's probabilities sum to 1."""
        model = self
        for order in range(2, self.order + 1):
            left, left_below, _ = model.leftovers(order)
            levels = list(model.levels)
            levels[order - 2] = replace(levels[order - 2], backoffs=np.log(left / left_below))
            model = NgramModel(self.words, tuple(levels))
        return model

    def _find_after(self, level: int, context: Indices, words: NDArray[np.int32]) -> Indices:
        if level == 0:
            return words.astype(np.int64)
        keys, wanted = self.levels[level].keys, context * len(self.words) + words
        index = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[index] == wanted, index, ABSENT)
