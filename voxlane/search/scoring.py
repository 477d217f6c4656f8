"""Compiling a request's hotwords and names into what the kernel reads."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from voxlane.acoustic.units import Units
from voxlane.search.graph import Graph
from voxlane.search.kernel import Scoring
from voxlane.search.paths import FIRST_SLOT_LETTER, Grammar
from voxlane.search.trie import Letters, Trie
from voxlane.search.weights import Weights


def compile_scoring(
    units: Units, graph: Graph, weights: Weights, bonuses: Mapping[str, float], slots: Sequence[Sequence[str]]
) -> Scoring:
    """`bonuses` maps patterns to scores. `slots` holds the patterns of each of the graph's slots, in its order."""
    names = [chr(FIRST_SLOT_LETTER + slot) + name for slot, patterns in enumerate(slots) for name in patterns]
    name_scores = np.array([-math.log(max(1, len(patterns))) for patterns in slots] if names else [], np.float64)
    letters, longest_unit = _unit_letters(units)
    grammar = Grammar(graph, letters, Trie.of(names, [0.0] * len(names)), name_scores)
    hotwords = Trie.of(list(bonuses), list(bonuses.values()))
    reach = max((bonus * min(1.0, longest_unit / (len(text) - 1)) for text, bonus in bonuses.items()), default=0.0)
    return Scoring(grammar, hotwords, units.blank, float(weights.lm), float(weights.unit_bonus), max(0.0, reach))


@lru_cache(maxsize=8)
def _unit_letters(units: Units) -> tuple[Letters, int]:
    """What each unit spells, and the most places that one unit moves a pattern on."""
    return Letters.of(units.letters), max(len(letters.lstrip()) for letters in units.letters)
