"""A language model as the search reads it: a weighted acceptor over units, held in flat arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

EPSILON = -1
NO_STATE = -1


class Arcs(NamedTuple):
    """Arcs in any order, one a row. Weights are natural-log probabilities."""

    sources: NDArray[np.integer[Any]]
    labels: NDArray[np.integer[Any]]
    targets: NDArray[np.integer[Any]]
    weights: NDArray[np.floating[Any]]

    @classmethod
    def of(cls, sources: Any, labels: Any, targets: Any, weights: Any) -> Arcs:
        """Arcs from columns, where a scalar stands for a whole column."""
        columns = np.asarray(sources, np.int32), np.asarray(labels, np.int32), np.asarray(targets, np.int32)
        return cls(*np.broadcast_arrays(*map(np.atleast_1d, (*columns, np.asarray(weights, np.float32)))))

    @classmethod
    def join(cls, *parts: Arcs) -> Arcs:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def select(self, rows: NDArray[Any]) -> Arcs:
        return Arcs(*(column[rows] for column in self))

    def by_state(self, states: int) -> tuple[NDArray[np.int64], Arcs]:
        """Sort by source, then label. State s owns rows `offsets[s]:offsets[s + 1]` of the result."""
        order = np.argsort((self.sources.astype(np.int64) << 32) + self.labels, kind="stable")
        return np.append(0, np.bincount(self.sources, minlength=states).cumsum()), self.select(order)


class Graph(NamedTuple):
    """State s owns arcs `offsets[s]:offsets[s + 1]`, sorted by label, so its epsilon arcs come first.

    A label is a unit, EPSILON, or the number of units plus the index of a slot. A state has at most one arc with a
    given unit or slot. There are two kinds of graph:

    - Over units, a state is an n-gram history and its one epsilon arc is the back-off. That arc is taken only when the
      state has no arc for the label, so scores are exactly the n-gram model's.
    - Over words (L∘G), a state may lie inside a word, where it is too early to know whether the history has that word.
      So every epsilon arc is always open and the best path counts. `unknown_word` is the state that spells any word.
    """

    offsets: NDArray[np.int32]  # [states + 1]
    labels: NDArray[np.int32]  # [arcs]
    targets: NDArray[np.int32]  # [arcs]
    weights: NDArray[np.float32]  # [arcs]
    finals: NDArray[np.float32]  # [states], the score of ending a clause here, back-offs included
    start: int
    unknown_word: int  # NO_STATE in a graph over units

    @classmethod
    def of(cls, arcs: Arcs, finals: NDArray[Any], start: int, unknown_word: int = NO_STATE) -> Graph:
        """`finals` is -inf where a state has no ending of its own."""
        finals = _finals_through_epsilons(arcs, finals.astype(np.float32), exact=unknown_word == NO_STATE)
        offsets, arcs = arcs.by_state(len(finals))
        return cls(
            _frozen(offsets, np.int32),
            _frozen(arcs.labels, np.int32),
            _frozen(arcs.targets, np.int32),
            _frozen(arcs.weights, np.float32),
            _frozen(finals, np.float32),
            int(start),
            int(unknown_word),
        )


def _finals_through_epsilons(arcs: Arcs, finals: NDArray[np.float32], exact: bool) -> NDArray[np.float32]:
    """Let each state end by way of its epsilon arcs, so that the search can end a clause with one look-up."""
    epsilons = arcs.select(arcs.labels == EPSILON)
    if exact:
        epsilons = epsilons.select(np.isneginf(finals[epsilons.sources]))
    while True:
        reached = finals.copy()
        np.maximum.at(reached, epsilons.sources, epsilons.weights + finals[epsilons.targets])
        if np.array_equal(reached, finals):
            return finals
        finals = reached


def _frozen(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """Read-only, like a mapped file: Numba would compile a second kernel for writable arrays."""
    array = np.ascontiguousarray(array, dtype)
    array.flags.writeable = False
    return array


NO_GRAPH = Graph.of(Arcs.of([], [], [], []), np.zeros(1), start=NO_STATE)
