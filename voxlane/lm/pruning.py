"""Shrinking an n-gram model by dropping what back-off would predict nearly as well (Stolcke, 1998)."""

import numpy as np

from voxlane.lm.ngrams import BEGIN, NgramModel, Scores


def prune(model: NgramModel, most_ngrams: int) -> NgramModel:
    """Keep every word and the n-grams that matter most, up to `most_ngrams` in all."""
    if model.size <= most_ngrams or model.order == 1:
        return model
    losses = _losses(model)
    everything = np.concatenate(list(losses.values()))
    dropped = min(model.size - most_ngrams, len(everything))
    threshold = np.partition(everything, dropped - 1)[dropped - 1]
    smaller = NgramModel(model.words).with_level(model.rows(1), model.levels[0].log_probs)
    for order, loss in losses.items():
        if not (kept := loss > threshold).any():
            break
        smaller = smaller.with_level(model.rows(order)[kept], model.levels[order - 1].log_probs[kept])
    return smaller.normalised()


def _losses(model: NgramModel) -> dict[int, Scores]:
    """By order, the relative entropy that dropping each n-gram alone would cost."""
    losses = {}
    log_joint = model.levels[0].log_probs.copy()
    log_joint[BEGIN] = np.log(0.1)  # never predicted, but it opens every clause
    for order in range(2, model.order + 1):
        contexts, log_probs = model.contexts(order), model.levels[order - 1].log_probs
        left, left_below, shorter = model.leftovers(order)
        left, left_below, probs = left[contexts], left_below[contexts], np.exp(log_probs)
        backoff = np.log((left + probs) / (left_below + shorter))
        # The n-gram's own probability changes, and so does that of every word that backs off from its context.
        change = probs * (backoff + np.log(shorter) - log_probs) + left * (backoff - np.log(left / left_below))
        losses[order] = -np.exp(log_joint[contexts]) * change
        log_joint = log_joint[contexts] + log_probs
    # An n-gram must stay as long as it is the context of one that does.
    for order in range(model.order, 2, -1):
        np.maximum.at(losses[order - 1], model.contexts(order), losses[order])
    return losses
