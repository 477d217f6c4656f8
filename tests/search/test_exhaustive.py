"""With pruning off, the search gives exactly what trying every alignment and every reading gives."""

import math
import random
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pywrapfst")

from tests.search import oracle
from voxlane.acoustic.units import Units
from voxlane.lm import corpus, kneser_ney
from voxlane.lm.grammar import slots_of, unit_graph
from voxlane.lm.pruning import prune
from voxlane.lm.speller import Speller
from voxlane.lm.word_graph import word_graph
from voxlane.search.beam import BeamSearch
from voxlane.search.graph import NO_GRAPH
from voxlane.search.pruning import Pruning
from voxlane.search.scoring import compile_scoring
from voxlane.search.weights import Weights

NO_PRUNING = Pruning(
    width=1500, beam=math.inf, units=9, unit_beam=math.inf, sure_blank=1.0, paths=99, path_beam=math.inf
)
ALPHABETS = [
    (("<blank>", "货", "拉", "车"), ["货", "拉", "货拉", "拉拉", "货拉拉", "车货"]),
    (("▁a", "▁b", "b", "<blank>", "▁ab"), ["a", "b", "ab", "bb", "abb"]),
    (("<blank>", "拉", "A", "P", "▁"), ["拉", "拉拉", "a", "ap", "app"]),
]


def random_lm(rng, speller, words, over):
    slots = [corpus._disguised(slot) for slot in ("$A", "$B")]
    text = [" ".join(rng.choices([*rng.sample(words, 3), *slots], k=rng.randint(1, 4))) for _ in range(8)]
    text.append(" ".join([*slots, words[0]]))
    read = corpus.over_units(text, speller) if over == "units" else corpus.over_words(text, speller, str.split)
    model = kneser_ney.train(read.words, read.tokens, rng.randint(1, 4))
    model = prune(model, rng.randint(model.size // 2, model.size + 5))
    return model, unit_graph(model, speller.units) if over == "units" else word_graph(model, speller)


def random_patterns(rng, units, most):
    spoken = [unit for unit in range(len(units.symbols)) if unit != units.blank]
    patterns = (oracle.pattern(units, rng.choices(spoken, k=rng.randint(1, 3))) for _ in range(rng.randint(0, most)))
    return sorted({pattern for pattern in patterns if pattern.strip()})


@pytest.mark.parametrize("over", [None, "units", "words"])
@pytest.mark.parametrize("seed", range(45))
def test_the_n_best_equal_exhaustive_enumeration(seed, over):
    rng = random.Random(seed)
    symbols, words = ALPHABETS[seed % len(ALPHABETS)]
    units = Units(symbols, symbols.index("<blank>"))
    frames = rng.randint(1, 6 if len(symbols) == 4 else 5)
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.ones(len(symbols)), frames)).astype(np.float32)
    bonuses = {pattern: rng.choice([-2.0, 0.7, 3.1]) for pattern in random_patterns(rng, units, 5)}
    graph, weights, slots, lm_score = NO_GRAPH, Weights(), {}, lambda ids: 0.0
    if over:
        speller = Speller(units, Path("no tokenizer"))
        model, graph = random_lm(rng, speller, words, over)
        weights = Weights(lm=rng.uniform(0.2, 1.5), unit_bonus=rng.uniform(-1, 2))
        slots = {slot: random_patterns(rng, units, 4) for slot in slots_of(model)}
        lm_score = oracle.lm_scorer(model, speller, over, slots)
    expected = {
        ids: acoustic
        + weights.lm * lm_score(ids)
        + weights.unit_bonus * len(ids)
        + oracle.hotword_gains(oracle.pattern(units, ids), bonuses)
        for ids, acoustic in oracle.ctc_scores(log_probs, units.blank).items()
    }

    search = BeamSearch(compile_scoring(units, graph, weights, bonuses, list(slots.values())), NO_PRUNING)
    for chunk in np.split(log_probs, sorted(rng.choices(range(frames + 1), k=2))):
        search.advance(chunk)
        search.best()
    found = search.best(NO_PRUNING.width)

    assert len(found) == len(expected)
    assert {tuple(one.units): one.score for one in found} == pytest.approx(expected, abs=1e-3)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
