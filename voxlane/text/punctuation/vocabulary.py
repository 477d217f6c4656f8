"""From tokens to rows of the embedding table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxlane.text.punctuation.labels import Pause

BLANK = "<blank>"  # row 0, all zeros: the feature is absent
UNKNOWN = "<unknown>"
EDGE = "<edge>"  # stands before the first token of a text and after its last
RESERVED = (BLANK, UNKNOWN, EDGE, *(f"<pause:{pause.name.lower()}>" for pause in Pause))
ENDING = "##"

# A token's input to the network is the sum of these four rows.
STEM, TAIL, PAIR, PAUSE = range(4)
_FIRST_PAUSE_ROW = 3
_LONGEST_PIECE = 18


def pair(token: str, following: str) -> str:
    return f"{token} {following}"


class Vocabulary:
    """The table's entries: tokens, word endings (`##ing`) and pairs of neighbouring tokens (`thank you`)."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = list(entries)
        self.rows = dict(zip(entries, range(len(entries)), strict=True))

    def encode(self, tokens: Sequence[str], pauses: Sequence[int]) -> NDArray[np.int64]:
        rows = self.rows
        features = np.zeros((len(tokens), 4), np.int64)  # [token, feature]
        features[:, STEM] = [rows.get(token, 0) for token in tokens]
        for index in np.flatnonzero(features[:, STEM] == 0).tolist():
            features[index, [STEM, TAIL]] = self.pieces(tokens[index])
        features[:-1, PAIR] = [rows.get(both, 0) for both in map(pair, tokens, tokens[1:])]
        features[:, PAUSE] = np.asarray(pauses) + _FIRST_PAUSE_ROW
        return features

    def pieces(self, token: str) -> tuple[int, int]:
        """The rows of the longest known start of an unlisted word, and of the longest known ending of the rest."""
        starts = (size for size in range(min(len(token), _LONGEST_PIECE), 0, -1) if token[:size] in self.rows)
        size = next(starts, 0)
        endings = (ENDING + token[at:] for at in range(max(size, len(token) - _LONGEST_PIECE), len(token)))
        tail = next((self.rows[ending] for ending in endings if ending in self.rows), 0)
        return self.rows[token[:size] if size else UNKNOWN], tail
