"""Interpolating several n-gram models into one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxlane.lm.ngrams import ABSENT, NEVER, UNKNOWN, NgramModel, Rows, Scores


def interpolate(models: Sequence[NgramModel], shares: Sequence[float]) -> NgramModel:
    """A model with every n-gram of any of `models`, each at the weighted mean of their probabilities."""
    if len(models) == 1:
        return models[0]
    ids = {word: index for index, word in enumerate(dict.fromkeys(word for model in models for word in model.words))}
    to_mixed = [np.array([ids[word] for word in model.words], np.int32) for model in models]
    mixed = NgramModel(tuple(ids))
    for order in range(1, max(model.order for model in models) + 1):
        parts = [
            known[model.rows(order)] for model, known in zip(models, to_mixed, strict=True) if order <= model.order
        ]
        rows = np.concatenate(parts)
        probs = np.zeros(len(rows))
        for model, known, share in zip(models, to_mixed, shares, strict=True):
            probs += share / sum(shares) * _probabilities(model, known, len(ids), rows)
        mixed = mixed.with_level(rows, np.log(np.maximum(probs, np.exp(NEVER))))
    return mixed.normalised()


def _probabilities(model: NgramModel, known: NDArray[np.int32], vocabulary: int, rows: Rows) -> Scores:
    """A word that the model lacks is <unk> in a history, and has no probability of its own."""
    to_own = np.full(vocabulary, ABSENT, np.int32)
    to_own[known] = np.arange(len(known))
    own = to_own[rows]
    return np.where(own[:, -1] == ABSENT, 0.0, np.exp(model.log_probs(np.maximum(own, UNKNOWN))))
