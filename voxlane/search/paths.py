"""Viterbi over the graph: the few best ways in which the language model can read one unit prefix.

One prefix can have several readings: different splits into words, different back-offs, an unknown word, a name in a
slot, or a clause that ended and another that began. Each is a path. Paths that meet in one place are merged by keeping
the better, and the prefix scores as its best path does.

A slot is WFST replacement done on the fly. Its arc in the graph is taken when the name begins; the path then walks
down the request's trie of names, holding the state to return to.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxlane.search.graph import EPSILON, NO_STATE, Graph
from voxlane.search.jit import kernel, step
from voxlane.search.trie import NO_NODE, NO_PATTERN, ROOT, SPACE, Letters, Trie, child, descend

NO_UNIT = -1
# Epsilon arcs waiting to be followed. Each back-off leaves at most two behind.
STACK_DEPTH = 256
FIRST_SLOT_LETTER = 0xF0000  # in a private-use plane of Unicode
# The model is trained on clauses, and one stretch of speech may hold several. This is the score for going on after one.
ANOTHER_CLAUSE = -2.0

PATH = np.dtype(
    [
        ("score", np.float64),
        ("state", np.int32),
        ("name_node", np.int32),  # NO_NODE outside a slot
        ("source", np.int32),  # which of the shorter prefix's paths this one continues
        ("opens_name", np.int32),  # whether the last unit was the first of a name
    ]
)


class Grammar(NamedTuple):
    """The language model with one request's slots filled in."""

    graph: Graph
    units: Letters
    names: Trie  # a pattern is chr(its slot's index + FIRST_SLOT_LETTER), then the name
    name_scores: NDArray[np.float64]  # [slots], the log-probability of any one name in its slot


@step
def _can_read_anything(graph: Graph, state: int, name_node: int) -> bool:
    """A path inside a name or a known word may have no way on. A prefix must keep one that always has."""
    over_units = graph.unknown_word == NO_STATE
    return name_node == NO_NODE and (over_units or state == graph.unknown_word)


@step
def _priority(graph: Graph, state: int, name_node: int, score: float) -> float:
    return score + 1e6 if _can_read_anything(graph, state, name_node) else score


@step
def _place(graph: Graph, paths: NDArray[Any], count: int, state: int, name_node: int, score: float) -> int:
    """The row for a new path: its rival's in the same place, a free one, or the weakest path's. -1 if it loses."""
    for row in range(count):
        if paths[row]["state"] == state and paths[row]["name_node"] == name_node:
            return row if score > paths[row]["score"] else -1
    if count < len(paths):
        return count
    weakest, lowest = -1, _priority(graph, state, name_node, score)
    for row in range(count):
        priority = _priority(graph, paths[row]["state"], paths[row]["name_node"], paths[row]["score"])
        if priority < lowest:
            weakest, lowest = row, priority
    return weakest


@step
def _keep(graph: Graph, paths: NDArray[Any], count: int, state: int, score: float, how: tuple[int, int, bool]) -> int:
    """Offer a path, and return the new count. `how` is its name node, its source, and whether it opens a name."""
    row = _place(graph, paths, count, state, how[0], score)
    if row >= 0:
        path = paths[row]
        path["state"], path["score"] = state, score
        path["name_node"], path["source"], path["opens_name"] = how
    return max(count, row + 1)


@step
def _find_arc(graph: Graph, state: int, label: int) -> int:
    """Binary search among the state's arcs. -1 if it has none with this label."""
    arc: int = graph.offsets[state]
    remaining = graph.offsets[state + 1] - arc
    while remaining > 1:
        half = remaining >> 1
        arc = arc + half if graph.labels[arc + half] <= label else arc
        remaining -= half
    return arc if remaining == 1 and graph.labels[arc] == label else -1


@step
def _follow(
    graph: Graph,
    stack: NDArray[Any],
    paths: NDArray[Any],
    count: int,
    origin: tuple[int, float],
    label: int,
    how: tuple[int, int, bool],
) -> int:
    """From a state and score, keep every way to read `label` after any number of epsilon arcs."""
    stack[0]["state"], stack[0]["score"] = origin
    depth = 1
    while depth:
        depth -= 1
        state, score = stack[depth]["state"], stack[depth]["score"]
        arc = _find_arc(graph, state, label)
        if arc >= 0:
            count = _keep(graph, paths, count, graph.targets[arc], score + graph.weights[arc], how)
            if graph.unknown_word == NO_STATE:
                continue
        arc = graph.offsets[state]
        while arc < graph.offsets[state + 1] and graph.labels[arc] == EPSILON:
            stack[depth]["state"], stack[depth]["score"] = graph.targets[arc], score + graph.weights[arc]
            depth += 1
            arc += 1
    return count


@step
def _between_words(units: Letters, previous: int, unit: int) -> bool:
    """Whether a word boundary lies between two units. Names begin and end only there."""
    if previous == NO_UNIT:
        return True
    first, end = units.offsets[unit], units.offsets[unit + 1]
    if first < end and units.codes[first] == SPACE:
        return True
    first, end = units.offsets[previous], units.offsets[previous + 1]
    return bool(first < end and units.codes[end - 1] == SPACE)


@step
def _finished_name(names: Trie, node: int) -> int:
    """The name that is complete if the word ends here, or NO_PATTERN."""
    node = child(names, node, SPACE)
    return NO_PATTERN if node == NO_NODE else int(names.nodes[node]["pattern"])


@step
def _read_from(
    grammar: Grammar,
    stack: NDArray[Any],
    paths: NDArray[Any],
    count: int,
    origin: tuple[int, float],
    source: int,
    unit: int,
    boundary: bool,
) -> int:
    """Read `unit` from a state of the graph: as itself, and as the start of a name in each slot."""
    count = _follow(grammar.graph, stack, paths, count, origin, unit, (NO_NODE, source, False))
    for slot in range(len(grammar.name_scores) if boundary else 0):
        node = child(grammar.names, ROOT, FIRST_SLOT_LETTER + slot)
        if node != NO_NODE:
            node = descend(grammar.names, child(grammar.names, node, SPACE), grammar.units, unit)
        if node != NO_NODE:
            label = len(grammar.units.offsets) - 1 + slot
            entry = origin[0], origin[1] + grammar.name_scores[slot]
            count = _follow(grammar.graph, stack, paths, count, entry, label, (node, source, True))
    return count


@step
def best_score(paths: NDArray[Any], count: int) -> float:
    best = -np.inf
    for row in range(count):
        best = max(best, paths[row]["score"])
    return best


@step
def _drop_hopeless(graph: Graph, paths: NDArray[Any], count: int, beam: float) -> int:
    """Drop the paths that are more than `beam` behind one that can read anything."""
    floor = -np.inf
    for row in range(count):
        if _can_read_anything(graph, paths[row]["state"], paths[row]["name_node"]):
            floor = max(floor, paths[row]["score"] - beam)
    kept = 0
    for row in range(count):
        if paths[row]["score"] >= floor:
            paths[kept] = paths[row]
            kept += 1
    return kept


@kernel
def extend_paths(
    grammar: Grammar,
    stack: NDArray[Any],
    old: NDArray[Any],
    new: NDArray[Any],
    units: tuple[int, int],
    limits: tuple[float, float],
) -> int:
    """Continue the paths `old` by one unit. Write them to `new`, and return how many there are.

    `units` is their last unit and the next. `limits` is the beam for paths, and the score that the best path must reach
    for the prefix to be of use; if it cannot, there are none.
    """
    graph, (previous, unit), (beam, needed) = grammar.graph, units, limits
    boundary = _between_words(grammar.units, previous, unit)
    count, ending, ender = 0, -np.inf, 0
    for source in range(len(old)):
        state, score, node = old[source]["state"], old[source]["score"], old[source]["name_node"]
        if node != NO_NODE:
            deeper = descend(grammar.names, node, grammar.units, unit)
            if deeper != NO_NODE:
                count = _keep(graph, new, count, state, score, (deeper, source, False))
            if not boundary or _finished_name(grammar.names, node) == NO_PATTERN:
                continue
        count = _read_from(grammar, stack, new, count, (state, score), source, unit, boundary)
        if score + graph.finals[state] > ending:
            ending, ender = score + graph.finals[state], source
    best, ending = best_score(new, count), ending + ANOTHER_CLAUSE
    if max(best, ending) < needed:
        return 0
    if boundary and ending > best - beam:
        count = _read_from(grammar, stack, new, count, (graph.start, ending), ender, unit, boundary)
    return _drop_hopeless(graph, new, count, beam)


@kernel
def end_paths(grammar: Grammar, paths: NDArray[Any]) -> tuple[int, float]:
    """The path that does best if the speech ends here, and its score."""
    winner, best = 0, -np.inf
    for row in range(len(paths)):
        node = paths[row]["name_node"]
        score = paths[row]["score"] + grammar.graph.finals[paths[row]["state"]]
        if score > best and (node == NO_NODE or _finished_name(grammar.names, node) != NO_PATTERN):
            winner, best = row, score
    return winner, best


@kernel
def _name_at(names: Trie, node: int) -> int:
    return _finished_name(names, node)


def start_paths(graph: Graph, paths: NDArray[Any]) -> None:
    """Write the one path of the empty prefix to `paths[0]`."""
    paths[0] = (0.0, graph.start, NO_NODE, 0, False)


def names_used(grammar: Grammar, units: list[int], most_paths: int, beam: float) -> list[tuple[int, int, int]]:
    """The names on the best path through `units`: each one's pattern, and its range of units (end excluded).

    The search keeps no back-pointers for paths, so this reads the winning hypothesis once more.
    """
    stack, table = np.zeros(STACK_DEPTH, PATH), np.zeros((len(units) + 1, most_paths), PATH)
    start_paths(grammar.graph, table[0])
    count = 1
    # As int32, the type that the kernel passes, so that the same compiled code serves.
    for position, pair in enumerate(pairwise(np.array([NO_UNIT, *units], np.int32))):
        count = extend_paths(grammar, stack, table[position, :count], table[position + 1], pair, (beam, -np.inf))
    row, _ = end_paths(grammar, table[-1, :count])
    names, name, end = [], NO_PATTERN, 0
    for position in range(len(units), 0, -1):
        path = table[position, row]
        if path["name_node"] != NO_NODE and name == NO_PATTERN:
            name, end = _name_at(grammar.names, int(path["name_node"])), position
        if path["opens_name"]:
            names.append((name, position - 1, end))
            name = NO_PATTERN
        row = path["source"]
    return names[::-1]
