"""The decoder stage: from encoder states to words, with a language model, hotwords, slots and rescoring.

The modules that hold compiled code are imported on first need, so that plain best-path decoding never loads Numba.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.model import AcousticModel
from voxlane.errors import InputError
from voxlane.lm.folder import LanguageModel
from voxlane.search import rescoring
from voxlane.search.bias import Bias
from voxlane.search.boost import Boost
from voxlane.search.graph import NO_GRAPH
from voxlane.search.hypothesis import Hypothesis, best_path, is_silent
from voxlane.search.patterns import Phrases, spell_phrases
from voxlane.search.phrases import Phrase
from voxlane.search.pruning import Pruning
from voxlane.search.weights import Weights
from voxlane.search.words import Span, find_hotwords, overlay, plain_words, timed
from voxlane.transcript import HotwordHit, Word

if TYPE_CHECKING:
    from voxlane.search.beam import BeamSearch


class Decoder:
    """Holds what requests have in common. Every method may be called from several threads."""

    pruning = Pruning()
    boost = Boost()

    def __init__(
        self, model: AcousticModel, *, lm: str | Path | LanguageModel | None = None, rescore: bool = True
    ) -> None:
        self.model = model
        self.lm = LanguageModel.open(lm, model.units) if isinstance(lm, str | Path) else lm
        self.weights = self.lm.weights if self.lm else Weights()
        self.rescores = rescore and model.has_decoder and self.weights.decoder > 0

    def bias(self, hotwords: Phrases = (), slots: Mapping[str, Phrases] | None = None) -> Bias:
        """Compile one request's hotwords, and its names for the language model's slots."""
        patterns, warnings = spell_phrases(hotwords, self.model.units, self.model.language, "hotword")
        names = self._spell_names(slots or {}, warnings)
        if not (patterns or self.lm or self.rescores):
            return Bias(warnings=tuple(warnings))

        from voxlane.search.scoring import compile_scoring

        bonuses = dict(zip(patterns, self.boost.bonuses(patterns, self.weights.lm), strict=True))
        graph = self.lm.graph if self.lm else NO_GRAPH
        return Bias(
            hotwords=MappingProxyType(patterns),
            longest_hotword=max((pattern.count(" ") - 1 for pattern in patterns), default=0),
            names=tuple(name for slot in names for name in slot.values()),
            warnings=tuple(warnings),
            scoring=compile_scoring(self.model.units, graph, self.weights, bonuses, [list(slot) for slot in names]),
        )

    def decode(self, speech: EncodedSpeech, bias: Bias) -> tuple[list[Word], list[HotwordHit]]:
        hypotheses = self.search(self.model.log_probs(speech.states), bias)
        return self.words(self.choose(hypotheses, speech.states), speech, bias)

    def search(self, log_probs: NDArray[np.float32], bias: Bias) -> list[Hypothesis]:
        """The first pass: the best hypothesis, followed by any rivals that rescoring should hear."""
        blank = self.model.units.blank
        # Hotwords and the language model may change what is heard, but may not make words out of noise.
        if is_silent(log_probs, blank) or not (search := self.begin(bias)):
            return [best_path(log_probs, blank)]
        search.advance(log_probs)
        return self.rivals(search) or [best_path(log_probs, blank)]

    def begin(self, bias: Bias) -> BeamSearch | None:
        """A first pass to feed frame by frame, or None where the best path is all that is needed."""
        if bias.scoring is None:
            return None

        from voxlane.search.beam import BeamSearch

        return BeamSearch(bias.scoring, self.pruning)

    def rivals(self, search: BeamSearch) -> list[Hypothesis]:
        return search.best(rescoring.COUNT if self.rescores else 1, rescoring.MARGIN)

    def choose(self, hypotheses: list[Hypothesis], states: NDArray[np.float16]) -> Hypothesis:
        """The second pass, which is skipped when the first has left no rival."""
        if len(hypotheses) == 1:
            return hypotheses[0]
        attention = rescoring.attention_scores(self.model, states, [hypothesis.units for hypothesis in hypotheses])
        return rescoring.winner(hypotheses, attention, self.weights.decoder)

    def words(self, hypothesis: Hypothesis, speech: EncodedSpeech, bias: Bias) -> tuple[list[Word], list[HotwordHit]]:
        """A hypothesis as timed words, and the places where it holds a hotword."""
        plain = plain_words(hypothesis, self.model.units)
        hotwords = find_hotwords(plain, bias.hotwords, bias.longest_hotword)
        spans = overlay(plain, [*self._names_in(hypothesis, bias), *hotwords])
        hits = [timed(span, hypothesis, speech, self.model.frame_seconds) for span in hotwords]
        return (
            [timed(span, hypothesis, speech, self.model.frame_seconds) for span in spans],
            [HotwordHit(hit.word, speech.channel, hit.start, hit.end) for hit in hits],
        )

    def _spell_names(self, slots: Mapping[str, Phrases], warnings: list[str]) -> list[dict[str, Phrase]]:
        """The patterns of each of the language model's slots, in its order."""
        names: dict[str, dict[str, Phrase]] = {slot: {} for slot in (self.lm.slots if self.lm else ())}
        for given, phrases in slots.items():
            slot = given.removeprefix("$").upper()
            if slot not in names:
                has = f"; this one has {', '.join(names)}" if names else ""
                raise InputError(f"slot {slot} needs a language model built from text that holds ${slot}{has}")
            patterns, left_out = spell_phrases(phrases, self.model.units, self.model.language, f"{slot} name")
            names[slot] |= {pattern: name for pattern, name in patterns.items() if name.weight >= 0}
            warnings += left_out
        return list(names.values())

    def _names_in(self, hypothesis: Hypothesis, bias: Bias) -> list[Span]:
        if not (bias.names and bias.scoring):
            return []

        from voxlane.search.paths import names_used

        used = names_used(bias.scoring.grammar, hypothesis.units, self.pruning.paths, self.pruning.path_beam)
        return [Span(bias.names[name].text, first, end) for name, first, end in used]
