"""L∘G: the graph over units of a language model over words.

1. G reads words (grammar.py). L reads a word's units and writes the word.
2. Composing them gives a graph that reads units, with a chain of arcs for each n-gram.
3. Determinising merges the chains that leave a history into a tree, and moves weight towards its root. So the search
   finds a unit with one look-up, and a word that has only begun already scores as its likeliest ending.
4. A loop that can spell any word is added. It comes last because it overlaps every word, so it cannot be determinised.

The transcript is read from the units, so the graph keeps no output labels. While OpenFst has the graph, the arcs that
will be epsilons carry marks of their own, which keeps it determinisable.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pywrapfst
from numpy.typing import NDArray

from voxlane.acoustic.units import Units
from voxlane.errors import InputError
from voxlane.lm.grammar import NO_HISTORY, acceptor_of, slots_of
from voxlane.lm.ngrams import SPECIAL_WORDS, NgramModel
from voxlane.lm.openfst import from_fst, to_fst
from voxlane.lm.speller import Speller
from voxlane.search.graph import EPSILON, Arcs, Graph

# The chance that a word is outside the vocabulary, once the history is given up. Its spelling is charged on top.
UNKNOWN_WORD_PROBABILITY = 0.05

# Inside OpenFst, label 0 is its epsilon, these marks come next, and then the units or the words.
_BACKOFF, _WORD_END, _LANDMARK, _FIRST = 1, 2, 3, 4

Spelling = tuple[int, ...]


def word_graph(model: NgramModel, speller: Speller) -> Graph:
    spellings = _spell_vocabulary(model, speller)
    composed = pywrapfst.compose(_lexicon(spellings).arcsort("olabel"), _grammar(model).arcsort("ilabel"))
    # The default tolerance would round every weight to a thousandth.
    arcs, finals, start = from_fst(pywrapfst.determinize(composed.project("input"), delta=1e-5))

    no_history = int(arcs.sources[arcs.labels == _LANDMARK][0])
    arcs = arcs.select(arcs.labels != _LANDMARK)
    arcs = arcs._replace(labels=np.where(arcs.labels < _FIRST, EPSILON, arcs.labels - _FIRST))
    opening, inside = len(finals), len(finals) + 1
    loop = _unknown_word_loop(speller.units, list(spellings.values()), no_history, opening, inside)
    return Graph.of(Arcs.join(arcs, loop), np.append(finals, [-np.inf, -np.inf]), start, unknown_word=inside)


def _spell_vocabulary(model: NgramModel, speller: Speller) -> dict[int, Spelling]:
    """Each word's labels. A slot is spelled by one label of its own. Words that cannot be written are left out."""
    slots = {slot: (label,) for label, slot in enumerate(slots_of(model), len(speller.units.symbols))}
    words = enumerate(model.words[len(SPECIAL_WORDS) :], len(SPECIAL_WORDS))
    # Keyed by spelling, since two words with one spelling could not be told apart.
    spelled = {spelling: index for index, word in words if (spelling := slots.get(word) or speller.spell(word))}
    if 2 * len(spelled) < len(model.words) - len(SPECIAL_WORDS) or not spelled:
        raise InputError("the model cannot write most words of the language model; is it in the model's language?")
    return {index: spelling for spelling, index in spelled.items()}


def _grammar(model: NgramModel) -> pywrapfst.MutableFst:
    arcs, finals, start = acceptor_of(model)
    arcs = arcs._replace(labels=np.where(arcs.labels == EPSILON, _BACKOFF, arcs.labels + _FIRST))
    # Determinising renumbers the states. This arc finds the empty history again afterwards.
    arcs = Arcs.join(arcs, Arcs.of(NO_HISTORY, _LANDMARK, NO_HISTORY, 0.0))
    return to_fst(arcs, arcs.labels, finals, start)


def _lexicon(spellings: dict[int, Spelling]) -> pywrapfst.MutableFst:
    """L: from state 0, a chain for each word that leads back to it. The first arc writes the word."""
    prefixes = {spelling[:length] for spelling in spellings.values() for length in range(1, len(spelling))}
    rows = [(0, mark, 0, mark) for mark in (_BACKOFF, _LANDMARK)]
    states = 1
    for word, spelling in spellings.items():
        # 北京 needs a mark at its end to tell it from the start of 北京市.
        labels = [label + _FIRST for label in spelling] + [_WORD_END] * (spelling in prefixes)
        chain = [0, *range(states, states + len(labels) - 1), 0]
        written = [word + _FIRST] + [0] * (len(labels) - 1)
        rows += zip(chain[:-1], labels, chain[1:], written, strict=True)
        states += len(labels) - 1
    sources, inputs, targets, outputs = np.array(rows, np.int32).T
    return to_fst(Arcs.of(sources, inputs, targets, 0.0), outputs, np.append(0.0, np.full(states - 1, -np.inf)), 0)


def _unknown_word_loop(units: Units, spellings: Sequence[Spelling], no_history: int, opening: int, inside: int) -> Arcs:
    """Any unit, then any units that do not open a word. Each costs by how rare it is in the vocabulary's spellings."""
    every = np.arange(len(units.symbols))
    counts = 1 + np.bincount([unit for spelling in spellings for unit in spelling], minlength=len(every))[every]
    scores: NDArray[np.float64] = np.log(counts / counts.sum())
    continues = np.array([not letters.startswith(" ") for letters in units.letters])
    return Arcs.join(
        Arcs.of(no_history, EPSILON, opening, math.log(UNKNOWN_WORD_PROBABILITY)),
        Arcs.of(opening, every, inside, scores),
        Arcs.of(inside, every, inside, scores).select(continues),
        Arcs.of(inside, EPSILON, no_history, 0.0),
    )
