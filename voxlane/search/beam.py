"""One utterance's search: feed it unit scores, whole or chunk by chunk, and ask for the N best at any time."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.units import Units
from voxlane.errors import ModelError
from voxlane.search import kernel
from voxlane.search.alignment import align
from voxlane.search.graph import NO_GRAPH
from voxlane.search.hypothesis import Hypothesis
from voxlane.search.paths import PATH, STACK_DEPTH, start_paths
from voxlane.search.pruning import Pruning
from voxlane.search.scoring import compile_scoring
from voxlane.search.weights import Weights


class BeamSearch:
    """Holds the state of one stream, so it is for one thread at a time. `scoring` can be shared."""

    def __init__(self, scoring: kernel.Scoring, pruning: Pruning) -> None:
        self._scoring, self._pruning = scoring, pruning.widened(scoring.lm_weight)
        width, units = pruning.width, len(scoring.grammar.units.offsets) - 1
        self._state = kernel.State(
            tally=np.zeros(1, kernel.TALLY),
            beam=np.zeros(width, kernel.HYPOTHESIS),
            paths=np.zeros((width, pruning.paths), PATH),
            marks=np.zeros(0, kernel.MARK),
            next_beam=np.zeros(width + 1, kernel.HYPOTHESIS),
            next_paths=np.zeros((width + 1, pruning.paths), PATH),
            order=np.arange(width + 1, dtype=np.int64),
            parents=np.zeros(width, np.int64),
            grown=np.zeros(units, np.bool_),
            candidates=np.zeros(pruning.units, kernel.CANDIDATE),
            stack=np.empty(STACK_DEPTH, PATH),
        )
        start_paths(scoring.grammar.graph, self._state.paths[0])
        kernel.begin(self._state, scoring)

    def advance(self, log_probs: NDArray[np.float32]) -> None:
        """Search the next frames, [frames, units]. Where the chunks are cut makes no difference to the result."""
        # Compiled code checks no bounds.
        if log_probs.ndim != 2 or log_probs.shape[1] != len(self._state.grown):
            raise ModelError(f"expected scores for {len(self._state.grown)} units a frame, not {log_probs.shape}")
        self._make_room(len(log_probs) * self._pruning.width)
        kernel.advance(self._state, self._scoring, self._pruning, np.ascontiguousarray(log_probs, np.float32))

    def best(self, count: int = 1, margin: float = np.inf) -> list[Hypothesis]:
        """Up to `count` distinct hypotheses within `margin` of the best, scored as if the speech ended here."""
        ended = np.empty(self._state.tally["size"][0], kernel.HYPOTHESIS)
        kernel.conclude(self._state, self._scoring, ended)
        scores = ended["score"].tolist()
        floor = max(scores, default=0.0) - margin
        best_first = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:count]
        return [self._read(ended, index) for index in best_first if scores[index] >= floor]

    def _read(self, ended: NDArray[Any], index: int) -> Hypothesis:
        found = ended[index]
        spans, scratch = np.empty((3, found["length"]), np.int32), np.zeros((2, found["length"]))
        align(self._state.marks, ended, index, spans, scratch)
        units, starts, ends = spans.tolist()
        return Hypothesis(units, starts, ends, scratch[0].tolist(), float(found["score"]), float(found["acoustic"]))

    def _make_room(self, marks: int) -> None:
        used = self._state.tally["marks"][0]
        if used + marks > len(self._state.marks):
            larger = np.empty(2 * used + marks, kernel.MARK)
            larger[:used] = self._state.marks[:used]
            self._state = self._state._replace(marks=larger)


@cache
def load_kernels() -> None:
    """Compiled code is loaded, or made, on first use. That takes seconds, which a live utterance cannot wait."""
    search = BeamSearch(compile_scoring(Units(("<blank>", "a"), 0), NO_GRAPH, Weights(), {}, []), Pruning())
    search.advance(np.log(np.array([[0.1, 0.9]], np.float32)))
    search.best()
