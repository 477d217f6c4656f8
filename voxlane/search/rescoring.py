"""The second pass: the attention decoder reads the N best and may prefer another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.model import AcousticModel
from voxlane.search.hypothesis import Hypothesis

COUNT = 16
# A hypothesis further behind than this is not rescored. If that leaves one, the first pass has left no doubt.
MARGIN = 5.0
RIGHT_SHARE = 0.3


def attention_scores(model: AcousticModel, states: NDArray[np.float16], hypotheses: list[list[int]]) -> list[float]:
    """The decoder's log-probability of each hypothesis, read left to right and, if it can, right to left."""
    scores = model.decoder_scores(states, hypotheses)
    if model.has_right_decoder:
        scores = scores + np.float32(RIGHT_SHARE) * (model.decoder_scores(states, hypotheses, right=True) - scores)
    return [float(score) for score in scores]


def winner(hypotheses: Sequence[Hypothesis], attention: Sequence[float], share: float) -> Hypothesis:
    """The best once the decoder has `share` of the acoustic score. LM and hotword scores keep their full weight."""
    scores = [one.score + share * (heard - one.acoustic) for one, heard in zip(hypotheses, attention, strict=True)]
    return hypotheses[scores.index(max(scores))]
