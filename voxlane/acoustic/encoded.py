"""What the acoustic stage hands to the decoder."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class EncodedSpeech:
    """The encoder states of one stretch of speech. Frame t begins at `start + t * model.frame_seconds`."""

    channel: int
    start: float
    end: float
    states: NDArray[np.float16]  # [frames, width]
