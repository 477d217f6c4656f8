"""Interpolated modified Kneser-Ney estimation (Chen and Goodman, 1998), of any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxlane.lm.ngrams import ABSENT, BEGIN, NEVER, Indices, Level, NgramModel, Scores

# For counts of 0, 1, 2 and more, when a text is too small or too repetitive to estimate them.
_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


@dataclass(frozen=True, slots=True)
class _Counts:
    keys: Indices
    counts: Indices
    suffixes: Indices  # the n-gram without its first word, in the level below
    opens_clause: NDArray[np.bool_]  # whether its first word is <s>


def train(words: Sequence[str], tokens: NDArray[np.int32], order: int) -> NgramModel:
    """`tokens` is the clauses end to end, each as <s>, its words, </s>. `words` may hold words that never occur."""
    counted = list(_count(tokens, len(words), order))
    levels: list[Level] = []
    # Below the unigrams lies the uniform distribution, over every word but <s>.
    lower = np.array([1 / (len(words) - 1)])
    for index, ngrams in enumerate(counted):
        counts = _adjusted_counts(ngrams, counted[index + 1] if index + 1 < len(counted) else None)
        if index == 0:
            counts[BEGIN] = 0
        contexts = ngrams.keys // len(words)
        taken = _discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(contexts, counts, len(lower))
        # What the discounts take from a context is shared out as the shorter context would share it.
        spare = np.divide(np.bincount(contexts, taken, len(lower)), totals, np.ones(len(lower)), where=totals > 0)
        lower = (counts - taken) / totals[contexts] + spare[contexts] * lower[ngrams.suffixes]
        if levels:
            levels[-1].backoffs[:] = np.log(spare)
        levels.append(Level(ngrams.keys, np.log(lower), np.zeros(len(lower))))
    levels[0].log_probs[BEGIN] = NEVER
    return NgramModel(tuple(words), tuple(levels))


def _count(tokens: NDArray[np.int32], vocabulary: int, order: int) -> Iterator[_Counts]:
    """Count each order from the one below: an n-gram is the (n - 1)-gram that ends one token earlier, and a word."""
    every = np.arange(vocabulary, dtype=np.int64)
    level = _Counts(every, np.bincount(tokens, minlength=vocabulary), np.zeros_like(every), every == BEGIN)
    yield level
    ending_at = tokens  # for each position, the index of the n-gram that ends there
    for _ in range(1, order):
        positions = 1 + np.flatnonzero((ending_at[:-1] != ABSENT) & (tokens[1:] != BEGIN))
        if not len(positions):
            return
        found = ending_at[positions - 1].astype(np.int64) * vocabulary + tokens[positions]
        keys, index, counts = np.unique(found, return_inverse=True, return_counts=True)
        suffixes = np.empty_like(keys)
        suffixes[index] = ending_at[positions]
        level = _Counts(keys, counts, suffixes, level.opens_clause[keys // vocabulary])
        yield level
        ending_at = np.full(len(tokens), ABSENT, np.int32)
        ending_at[positions] = index


def _adjusted_counts(ngrams: _Counts, longer: _Counts | None) -> Indices:
    """Below the top order, an n-gram counts once for each different word before it. Nothing comes before <s>."""
    if longer is None:
        return ngrams.counts.copy()
    return np.where(ngrams.opens_clause, ngrams.counts, np.bincount(longer.suffixes, minlength=len(ngrams.keys)))


def _discounts(counts: Indices) -> Scores:
    """What is taken from counts of 0, 1, 2 and more, estimated from how many n-grams have counts of 1 to 4."""
    having = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not having.all():
        return _FALLBACK_DISCOUNTS
    count = np.arange(1, 4)
    discounts = count - (count + 1) * having[0] / (having[0] + 2 * having[1]) * having[1:] / having[:-1]
    return np.append(0.0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS
