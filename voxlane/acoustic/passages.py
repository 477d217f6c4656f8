"""Encoding a channel's stretches of speech a few at a time, with the silence between them left out.

A FastConformer makes only 12.5 rows a second, too few in a short turn to pay for reading its weights, and it
normalises over its whole input, which a second of audio does badly. Which stretches share a passage depends on that
one channel of that one recording, never on what else is being transcribed.
"""

from collections.abc import Iterable

import numpy as np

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
    lags = firsts * model.frame_seconds - offsets
    return [
        EncodedSpeech(speech.channel, max(0.0, speech.start + float(lag)), speech.end, part)
        for speech, lag, part in zip(passage, lags, np.split(states, firsts[1:]), strict=True)
        if len(part)
    ]
