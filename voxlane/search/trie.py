"""The per-request automaton: a trie over letters, with Aho-Corasick links for finding phrases anywhere in a text.

It reads the letters that units spell, not the units, so one entry matches every split into word pieces. A pattern has
a space on both sides of each word, and each Chinese character is a word: " 用 app ". A run of spaces reads as one.
So "cat" does not match inside "cats", and a Latin phrase is complete only once the next word opens.

A phrase's bonus comes in two parts. Its `gain` is earned for good when it is complete. Until then a hypothesis holds a
`promise`, a share of the bonus that helps it survive pruning and is gone as soon as the phrase breaks off. An unwanted
phrase that lacks only its closing space is a `threat`: its rivals are kept until the next letter settles it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxlane.search.jit import kernel, step

ROOT = 0
NO_NODE = -1
NO_PATTERN = -1
SPACE = ord(" ")

NODE = np.dtype(
    [
        ("next_letters", np.int64),  # a bit for each child's letter, modulo 64
        ("after_space", np.int32),  # where a space leads: to a child, back here if the last letter was one, or NO_NODE
        ("letter", np.int32),  # read last on the way here
        ("fallback", np.int32),  # the node of the longest proper suffix that is in the trie
        ("gain", np.float32),
        ("promise", np.float32),
        ("threat", np.float32),
        ("pattern", np.int32),  # the pattern that ends here
        ("parent", np.int32),
        ("depth", np.int32),
        ("paid", np.float32),  # all gains on the way here
    ]
)
EDGE = np.dtype([("node", np.int32), ("letter", np.int32), ("child", np.int32)])


class Letters(NamedTuple):
    """Many strings as one array of code points. String i is `codes[offsets[i]:offsets[i + 1]]`."""

    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Sequence[str]) -> Letters:
        codes = np.frombuffer("".join(strings).encode("utf-32-le"), np.int32)
        return cls(codes, np.cumsum([0, *map(len, strings)], dtype=np.int64))


class Trie(NamedTuple):
    nodes: NDArray[Any]  # of NODE
    edges: NDArray[Any]  # of EDGE: a hash table with linear probing, where child ROOT marks a free cell

    @classmethod
    def of(cls, patterns: Sequence[str], bonuses: Sequence[float]) -> Trie:
        letters = Letters.of(patterns)
        most_nodes = len(letters.codes) + 1
        trie = cls(np.zeros(most_nodes, NODE), np.zeros(1 << (2 * most_nodes).bit_length(), EDGE))
        scores = np.asarray(bonuses, np.float32)
        trie = cls(trie.nodes[: _insert_patterns(trie, letters, scores)], trie.edges)
        _link_suffixes(trie, np.argsort(trie.nodes["depth"].astype(np.int16), kind="stable"), scores)
        return trie


@step
def _cell(trie: Trie, node: int, letter: int) -> Any:
    """The cell that holds this edge, or the free one where it belongs."""
    mask = len(trie.edges) - 1
    index = ((node * 2_654_435_761 + letter * 1_640_531_513) >> 7) & mask
    while True:
        edge = trie.edges[index]
        if edge["child"] == ROOT or (edge["node"] == node and edge["letter"] == letter):
            return edge
        index = (index + 1) & mask


@step
def child(trie: Trie, node: int, letter: int) -> int:
    """The node one letter further down, or NO_NODE. The table is too large for the cache, so it is asked last."""
    if letter == SPACE:
        return int(trie.nodes[node]["after_space"])
    if not (trie.nodes[node]["next_letters"] >> (letter & 63)) & 1:
        return NO_NODE
    found: int = _cell(trie, node, letter)["child"]
    return NO_NODE if found == ROOT else found


@step
def descend(trie: Trie, node: int, units: Letters, unit: int) -> int:
    """The node that `unit`'s letters lead down to, or NO_NODE."""
    for position in range(units.offsets[unit], units.offsets[unit + 1]):
        node = child(trie, node, units.codes[position])
        if node == NO_NODE:
            break
    return node


@step
def match_letter(trie: Trie, node: int, letter: int) -> int:
    """The node of the longest match in progress after `letter`."""
    while True:
        found = child(trie, node, letter)
        if found != NO_NODE:
            return found
        if node == ROOT:
            return ROOT
        node = trie.nodes[node]["fallback"]


@step
def match_unit(trie: Trie, node: int, units: Letters, unit: int) -> tuple[int, float]:
    """Read `unit`'s letters. Return the new node, and the gains of the phrases that they complete."""
    gain = 0.0
    for position in range(units.offsets[unit], units.offsets[unit + 1]):
        previous, node = node, match_letter(trie, node, units.codes[position])
        if node != previous:
            gain += trie.nodes[node]["gain"]
    return node, gain


@step
def closing_gain(trie: Trie, node: int) -> float:
    """The gain of a phrase that the end of the speech completes."""
    closed = match_letter(trie, node, SPACE)
    return 0.0 if closed == node else float(trie.nodes[closed]["gain"])


@step
def _add_node(trie: Trie, index: int, parent: int, letter: int) -> None:
    new, above = trie.nodes[index], trie.nodes[parent]
    new["letter"], new["parent"], new["depth"] = letter, parent, above["depth"] + 1
    new["pattern"], new["after_space"] = NO_PATTERN, NO_NODE
    above["next_letters"] |= 1 << (letter & 63)
    if letter == SPACE:
        new["after_space"] = above["after_space"] = index


@kernel
def _insert_patterns(trie: Trie, patterns: Letters, bonuses: NDArray[np.float32]) -> int:
    """Add every pattern, and return the number of nodes. Each letter promises an equal share of its bonus."""
    size = 1
    trie.nodes[ROOT]["pattern"], trie.nodes[ROOT]["after_space"] = NO_PATTERN, NO_NODE
    for pattern in range(len(bonuses)):
        first, end = patterns.offsets[pattern], patterns.offsets[pattern + 1]
        node = ROOT
        for depth in range(1, end - first + 1):
            letter = patterns.codes[first + depth - 1]
            edge = _cell(trie, node, letter)
            if edge["child"] == ROOT:
                edge["node"], edge["letter"], edge["child"] = node, letter, size
                _add_node(trie, size, node, letter)
                size += 1
            node = edge["child"]
            if depth < end - first:
                share = bonuses[pattern] * (depth - 1) / (end - first - 1)
                trie.nodes[node]["promise"] = max(trie.nodes[node]["promise"], share)
        trie.nodes[node]["pattern"] = pattern
        trie.nodes[trie.nodes[node]["parent"]]["threat"] = min(0.0, bonuses[pattern])
    return size


@kernel
def _link_suffixes(trie: Trie, shallow_first: NDArray[np.intp], bonuses: NDArray[np.float32]) -> None:
    """Set each node's fallback and gain. Where several phrases end at one place, the longest counts."""
    for index in shallow_first[1:]:
        node = trie.nodes[index]
        parent = trie.nodes[node["parent"]]
        if node["parent"] != ROOT:
            node["fallback"] = match_letter(trie, parent["fallback"], node["letter"])
        suffix = trie.nodes[node["fallback"]]
        node["promise"] = max(node["promise"], suffix["promise"])
        node["threat"] = min(node["threat"], suffix["threat"])
        node["gain"] = suffix["gain"]
        if node["pattern"] != NO_PATTERN:
            bonus = bonuses[node["pattern"]]
            # A wanted phrase cancels the penalties of the phrases inside it, and an unwanted one their bonuses.
            node["gain"] = bonus - parent["paid"] if bonus * parent["paid"] < 0 else bonus
        node["paid"] = parent["paid"] + node["gain"]
