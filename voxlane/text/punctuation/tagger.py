"""Running a trained model over spoken tokens."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.runtime import open_session
from voxlane.errors import ModelError
from voxlane.text.punctuation.folder import GRAPH_FILE, read_vocabulary, shipped_folder
from voxlane.text.punctuation.labels import Case, Mark, Pause
from voxlane.text.punctuation.vocabulary import EDGE

# Long texts go through in windows, so memory stays flat. The network's memory is far shorter than the context.
_WINDOW_TOKENS = 1024
_CONTEXT_TOKENS = 48
# The likeliest mark is written if some mark is more likely than none, or if it passes this alone: F1 is highest with a
# threshold of about half its value.
_MARK_THRESHOLD = 0.35
_CAPITAL_THRESHOLD = 0.6
_LONGEST_NEW_ACRONYM = 4

_MARKS, _CASES = tuple(Mark), tuple(Case)


class Tagger:
    """The model in `folder`, or the shipped one. It runs on the calling thread, and threads may share it."""

    def __init__(self, language: str, folder: Path | None = None) -> None:
        folder = folder or shipped_folder(language)
        self.language = language
        self._vocabulary = read_vocabulary(folder, language)
        try:
            self._session = open_session(folder / GRAPH_FILE)
            self._session.run(None, {"features": np.full((1, 4), len(self._vocabulary.entries) - 1, np.int64)})
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            raise ModelError(f"{folder / GRAPH_FILE}: missing or damaged; copy or train the model again") from error

    def tag(self, tokens: Sequence[str], pauses: Sequence[Pause] | None = None) -> tuple[list[Mark], list[Case]]:
        """The mark after each token of a whole text, and its case. The last token always ends a sentence."""
        if not tokens:
            return [], []
        scores = self.scores(tokens, pauses or [Pause.UNKNOWN] * len(tokens))
        odds = _softmax(scores[:, : len(Mark)])  # [token, mark]
        likeliest = odds[:, Mark.COMMA :].argmax(axis=1) + Mark.COMMA
        is_sure = (odds[:, Mark.COMMA :].max(axis=1) > _MARK_THRESHOLD) | (odds[:, Mark.NONE] < 0.5)
        marks = likeliest * is_sure
        marks[-1] = odds[-1, Mark.PERIOD :].argmax() + Mark.PERIOD
        lower, title, upper = _softmax(scores[:, len(Mark) :]).T
        # A long word that the model has never met is more likely a misheard name than an acronym.
        may_be_acronym = [len(token) <= _LONGEST_NEW_ACRONYM or token in self._vocabulary.rows for token in tokens]
        cases = np.where((upper > title) & may_be_acronym, Case.UPPER, Case.TITLE) * (1 - lower > _CAPITAL_THRESHOLD)
        return [_MARKS[mark] for mark in marks.tolist()], [_CASES[case] for case in cases.tolist()]

    def scores(self, tokens: Sequence[str], pauses: Sequence[Pause]) -> NDArray[np.float32]:
        """[token, marks + cases], unnormalised."""
        features = self._vocabulary.encode([EDGE, *tokens, EDGE], [Pause.UNKNOWN, *pauses, Pause.UNKNOWN])
        parts = []
        for start in range(0, len(features), _WINDOW_TOKENS):
            before = min(start, _CONTEXT_TOKENS)
            window = features[start - before : start + _WINDOW_TOKENS + _CONTEXT_TOKENS]
            parts.append(self._session.run(None, {"features": window})[0][before : before + _WINDOW_TOKENS])
        scores: NDArray[np.float32] = np.concatenate(parts)[1:-1]
        return scores


def _softmax(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    odds: NDArray[np.float32] = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
