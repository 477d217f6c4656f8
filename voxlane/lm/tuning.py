"""Choosing a language model's weights on transcribed recordings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.model import AcousticModel
from voxlane.evaluation.manifest import Row
from voxlane.evaluation.scoring import Score, score
from voxlane.lm.folder import LanguageModel
from voxlane.search import rescoring
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder
from voxlane.search.hypothesis import Hypothesis
from voxlane.search.phrases import Phrase
from voxlane.search.weights import Weights
from voxlane.transcript import join_words

LM_WEIGHTS = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.25)
# The unit bonus offsets the model's charge for a unit, so it is tried as a multiple of the LM weight.
UNIT_COSTS = (0.0, 2.0, 4.0, 6.0)
DECODER_SHARES = (0.0, 0.2, 0.35, 0.5, 0.67, 0.8)
# How much a setting's neighbours count in judging it. A small set has lucky settings, but few lucky regions.
_NEIGHBOURS_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Example:
    speech: Sequence[EncodedSpeech]
    text: str
    hotwords: tuple[str | Phrase, ...] = ()


@dataclass(frozen=True, slots=True)
class Tuning:
    weights: Weights
    before: Score  # without the language model
    after: Score


def examples_of(row: Row, speech: Sequence[EncodedSpeech], hotwords: Sequence[Phrase] = ()) -> list[Example]:
    """One for each of the row's references."""
    return [
        Example([part for part in speech if channel in (None, part.channel)], said, (*hotwords, *row.hotwords))
        for channel, said in row.references({part.channel for part in speech}).items()
    ]


def tune(model: AcousticModel, lm: LanguageModel, examples: Iterable[Example], *, rescore: bool = True) -> Tuning:
    """Try a grid of weights. Examples are taken one at a time, so memory does not grow with their number."""
    shares = DECODER_SHARES if rescore and model.has_decoder else (lm.weights.decoder,)
    decoders = [Decoder(model, rescore=rescore)] + [
        Decoder(model, lm=replace(lm, weights=Weights(weight, round(weight * cost, 3))), rescore=rescore)
        for weight, cost in product(LM_WEIGHTS, UNIT_COSTS)
    ]
    # The first pass does not depend on the decoder's share, so one search serves them all.
    trials = [(0, decoders[0].weights.decoder), *product(range(1, len(decoders)), shares)]
    totals = [Score()] * len(trials)
    hotwords, biases = None, []
    for example in examples:
        if example.hotwords != hotwords:
            hotwords, biases = example.hotwords, [decoder.bias(example.hotwords) for decoder in decoders]
        texts = _transcribe(model, example, decoders, biases, trials)
        scores = {text: score(example.text, text, model.language) for text in set(texts)}
        totals = [total + scores[text] for total, text in zip(totals, texts, strict=True)]

    errors = np.array([total.errors for total in totals[1:]]).reshape(len(LM_WEIGHTS), len(UNIT_COSTS), len(shares))
    best = 1 + _steadiest(errors, totals[0].errors, lm.weights, shares)
    index, share = trials[best]
    return Tuning(replace(decoders[index].weights, decoder=share), totals[0], totals[best])


def _steadiest(errors: NDArray[np.int64], before: int, default: Weights, shares: Sequence[float]) -> int:
    """The flat index of the best setting in the grid. Of settings that do equally well, the nearest to `default`."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(errors, 1, mode="edge"), (3, 3, 3)).mean(axis=(3, 4, 5))
    weight, cost, share = np.meshgrid(LM_WEIGHTS, UNIT_COSTS, shares, indexing="ij")
    distance = abs(weight - default.lm) + abs(cost * default.lm - default.unit_bonus) + abs(share - default.decoder)
    judged = errors + _NEIGHBOURS_SHARE * around + 1e-3 * distance
    # Good neighbours never excuse a setting that does harm, if there is one that does none.
    return int(np.where(errors <= max(before, errors.min()), judged, np.inf).argmin())


def _transcribe(
    model: AcousticModel, example: Example, decoders: list[Decoder], biases: list[Bias], trials: list[tuple[int, float]]
) -> list[str]:
    """The example's text under each trial, which is a decoder's index and a share for rescoring."""
    words: dict[int, list[str]] = defaultdict(list)
    for speech in sorted(example.speech, key=lambda speech: (speech.start, speech.channel)):
        log_probs = model.log_probs(speech.states)
        lists = [decoder.search(log_probs, bias) for decoder, bias in zip(decoders, biases, strict=True)]
        attention = _attention_of_rivals(model, speech, lists)
        for trial, (index, share) in enumerate(trials):
            heard = [attention.get(tuple(hypothesis.units), 0.0) for hypothesis in lists[index]]
            winner = rescoring.winner(lists[index], heard, share)
            words[trial] += (text for text, _, _ in model.units.words(winner.units))
    return [join_words(words[trial]) for trial in range(len(trials))]


def _attention_of_rivals(
    model: AcousticModel, speech: EncodedSpeech, lists: list[list[Hypothesis]]
) -> dict[tuple[int, ...], float]:
    """Most hypotheses turn up under many settings, and are scored only once."""
    rivals = sorted({tuple(one.units) for hypotheses in lists if len(hypotheses) > 1 for one in hypotheses})
    scores: list[float] = []
    for first in range(0, len(rivals), 2 * rescoring.COUNT):
        batch = [list(units) for units in rivals[first : first + 2 * rescoring.COUNT]]
        scores += rescoring.attention_scores(model, speech.states, batch)
    return dict(zip(rivals, scores, strict=True))
