"""Encoding a channel's stretches of speech a few at a time, with the silence between them left out.

A FastConformer makes only 12.5 rows a second, too few in a short turn to pay for reading its weights, and it
normalises over its whole input, which a second of audio does badly. Which stretches share a passage depends on that
one channel of that one recording, never on what else is being transcribed.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.card import ModelCard
from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.model import AcousticModel
from voxlane.vad.segmenter import Speech

Passage = list[Speech]

PASSAGE_SECONDS = 12.0
MAX_GAP_SECONDS = 30.0
MIN_PEAK = 0.1


class PassageGrouper:
    def __init__(self, card: ModelCard) -> None:
        # WeNet models gain neither way, and their causal ones emit late, which could be in the next stretch.
        self._room = PASSAGE_SECONDS if card.features.dialect == "nemo" else 0.0
        self._open: dict[int, Passage] = {}

    def push(self, stretches: Iterable[Speech]) -> list[Passage]:
        """Returns the passages that these stretches have closed."""
        closed = []
        for speech in stretches:
            passage = self._open.pop(speech.channel, [])
            seconds = sum(part.end - part.start for part in (*passage, speech))
            if passage and (seconds > self._room or speech.start - passage[-1].end > MAX_GAP_SECONDS):
                closed.append(passage)
                passage = []
            self._open[speech.channel] = [*passage, speech]
        return closed

    def finish(self) -> list[Passage]:
        return list(self._open.values())


def encode_passage(model: AcousticModel, passage: Passage) -> list[EncodedSpeech]:
    """One run of the encoder, and its states dealt back to the stretches that they came from."""
    samples = np.hstack([speech.samples for speech in passage])
    # Models are trained on audio of ordinary loudness, and their features have a floor.
    peak = float(np.abs(samples).max())
    states = model.encode(samples * np.float32(np.clip(peak, MIN_PEAK, 1) / max(peak, 1e-9)))
    offsets = np.cumsum([0] + [speech.end - speech.start for speech in passage[:-1]])
    firsts = np.round(offsets / model.frame_seconds).astype(int)
    firsts = np.maximum.accumulate([_join(model, states, first) for first in firsts])
    lags = firsts * model.frame_seconds - offsets
    return [
        EncodedSpeech(speech.channel, max(0.0, speech.start + float(lag)), speech.end, part)
        for speech, lag, part in zip(passage, lags, np.split(states, firsts[1:]), strict=True)
        if len(part)
    ]


def _join(model: AcousticModel, states: NDArray[np.float16], first: int) -> int:
    """Where a stretch's states begin. The model cannot see the join, and now and then writes a word across it."""
    if not 1 < first < len(states):  # the first stretch always keeps a frame
        return first
    before, after = model.log_probs(states[first - 1 : first + 1]).argmax(axis=1)
    if not (letters := model.units.letters[after]):
        return first
    if not letters.startswith(" "):  # the end of the earlier stretch's last word
        return first + 1
    return first - 1 if before == after else first
