"""The second check: a small network that tells speech from music, tones and noise. See scripts/train-speech-check."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxlane.acoustic.features import Floats, kaldi_bank
from voxlane.acoustic.runtime import open_session
from voxlane.vad.frames import FRAME_SECONDS, nearby_peak

NETWORK = Path(__file__).with_name("speech_check.onnx")
WINDOW_SECONDS = 0.032
TOP_HZ = 4000
MEL_BINS = 64
DYNAMIC_RANGE = 1e-7


def spectrogram(samples: Floats, sample_rate: int) -> Floats:
    """[frames, MEL_BINS] of the telephone band, relative to the loudest frame nearby, so that level has no effect."""
    hop, window = round(FRAME_SECONDS * sample_rate), round(WINDOW_SECONDS * sample_rate)
    frames = sliding_window_view(np.pad(samples, (window - hop) // 2, "reflect"), window)[::hop]
    # A window of fixed duration has its FFT bins at the same frequencies at any rate, so one bank serves them all.
    bank = kaldi_bank(2 * TOP_HZ, round(2 * TOP_HZ * WINDOW_SECONDS), MEL_BINS, low_hz=90.0)
    energies = bank(frames, np.hanning(window), window)
    relative = energies / (nearby_peak(energies.sum(axis=1))[:, None] + np.float32(1e-20))
    scaled: Floats = np.log(relative + np.float32(DYNAMIC_RANGE)) / 4 + 2.5  # roughly within [-1.5, 2.5]
    return scaled


def speech_probability(samples: Floats, sample_rate: int) -> Floats:
    """One probability for each whole frame of `samples`."""
    probability: Floats = _session().run(None, {"spectrogram": spectrogram(samples, sample_rate)[None]})[0][0]
    return probability


@cache
def _session() -> Any:
    return open_session(NETWORK)
