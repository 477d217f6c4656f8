"""G: an n-gram model as an acceptor, and the graph that it makes by itself when its words are units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.units import Units
from voxlane.lm.corpus import SLOT
from voxlane.lm.ngrams import ABSENT, BEGIN, END, NEVER, SPECIAL_WORDS, Indices, NgramModel, Rows
from voxlane.search.graph import EPSILON, Arcs, Graph

NO_HISTORY = 0  # the state that every back-off leads to in the end


class Acceptor(NamedTuple):
    """A state is a history. An arc is an n-gram, labelled with its last word, or a back-off, labelled EPSILON."""

    arcs: Arcs
    finals: NDArray[np.float32]  # the score of </s>, or -inf where the history must back off to reach it
    start: int


def slots_of(model: NgramModel) -> list[str]:
    """The model's slots, as $NAME, in the order of their labels."""
    return sorted(word for word in model.words if word.startswith("$") and SLOT.fullmatch(word))


def acceptor_of(model: NgramModel) -> Acceptor:
    states = _number_histories(model)
    finals = np.full(1 + max(int(level.max()) for level in states), -np.inf, np.float32)
    parts = []
    for order, level in enumerate(model.levels, 1):
        rows, sources = model.rows(order), states[order - 1][model.contexts(order)]
        shorter = _longest_history(model, states, rows[:, 1:])
        is_state = states[order] != ABSENT
        parts.append(Arcs.of(states[order], EPSILON, shorter, level.backoffs).select(is_state))
        words = rows[:, -1]
        ngrams = Arcs.of(sources, words, np.where(is_state, states[order], shorter), level.log_probs)
        parts.append(ngrams.select(words >= len(SPECIAL_WORDS)))
        finals[sources[words == END]] = level.log_probs[words == END]
    return Acceptor(Arcs.join(*parts), finals, max(NO_HISTORY, int(states[1][BEGIN])))


def unit_graph(model: NgramModel, units: Units) -> Graph:
    """L is the identity here, so the graph is G with its words renamed to units."""
    arcs, finals, start = acceptor_of(model)
    labels = _labels(model.words, [*units.spellings, *slots_of(model)])
    renamed = arcs._replace(labels=np.where(arcs.labels == EPSILON, EPSILON, labels[arcs.labels]))
    kept = renamed.select((arcs.labels == EPSILON) | (labels[arcs.labels] != ABSENT))
    # A unit that the model lacks is as unlikely as its rarest word, so that nothing is impossible.
    unigrams = model.levels[0].log_probs
    missing = np.setdiff1d(np.arange(len(units.symbols)), labels)
    fillers = Arcs.of(NO_HISTORY, missing, NO_HISTORY, unigrams[unigrams > NEVER / 2].min(initial=0.0))
    return Graph.of(Arcs.join(kept, fillers), finals, start)


def _labels(words: Sequence[str], names: Sequence[str]) -> NDArray[np.int32]:
    first = {name: label for label, name in reversed(list(enumerate(names)))}
    return np.array([first.get(word, ABSENT) for word in words], np.int32)


def _number_histories(model: NgramModel) -> list[Indices]:
    """By length, the state of each n-gram as a history. It is ABSENT where a shorter history predicts the same."""
    states, count = [np.array([NO_HISTORY], np.int64)], 1
    for order, level in enumerate(model.levels, 1):
        needed = level.backoffs != 0
        if order < model.order:
            needed[model.contexts(order + 1)] = True
        states.append(np.where(needed, count + needed.cumsum() - 1, ABSENT))
        count += int(needed.sum())
    return states


def _longest_history(model: NgramModel, states: list[Indices], rows: Rows) -> Indices:
    """For each row, the state of its longest suffix that has one."""
    found, pending = np.full(len(rows), NO_HISTORY, np.int64), np.arange(len(rows))
    for length in range(rows.shape[1], 0, -1):
        index = model.find(rows[pending, -length:])
        state = np.where(index == ABSENT, ABSENT, states[length][index])
        found[pending[state != ABSENT]] = state[state != ABSENT]
        pending = pending[state == ABSENT]
    return found
