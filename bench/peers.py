"""sherpa-onnx, the fastest peer on a CPU, on one thread. Needs the sherpa-onnx and silero-vad packages."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import sherpa_onnx
from sets import RATE, load

from voxlane.acoustic.features import Features
from voxlane.acoustic.runtime import open_session
from voxlane.transcript import join_words


@cache
def _silero():
    config = sherpa_onnx.VadModelConfig(sample_rate=RATE, num_threads=1)
    config.silero_vad.model = str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx"))
    return sherpa_onnx.VoiceActivityDetector(config, buffer_size_in_seconds=120)


def silero_stretches(samples):
    """(first sample, samples) of each stretch, with sherpa-onnx's default settings."""
    vad = _silero()
    vad.reset()
    for start in range(0, len(samples), 512):
        vad.accept_waveform(samples[start : start + 512])
    vad.flush()
    while not vad.empty():
        yield vad.front.start, vad.front.samples
        vad.pop()


def heard_behind_vad(path, recognise, pad_seconds=0.0):
    """(start, channel, text) of each stretch that Silero finds, in order of time."""
    pad = round(pad_seconds * RATE)
    return sorted(
        (start / RATE, channel, recognise(samples[max(0, start - pad) : start + len(speech) + pad]))
        for channel, samples in enumerate(load(path))
        for start, speech in silero_stretches(samples)
    )


class Scores:
    """sherpa-onnx gives out no unit scores for another decoder to search, so this runs its model file directly."""

    def __init__(self, model):
        self._session, self._features = open_session(model), Features("nemo", RATE, 80)

    def __call__(self, samples):
        features = self._features(samples).T[None]
        return self._session.run(None, {"audio_signal": features, "length": np.array([features.shape[2]])})[0][0]


class Sherpa:
    """`model` is stock.onnx or tuned.onnx, with tokens.txt beside it."""

    def __init__(self, model):
        tokens = Path(model).with_name("tokens.txt")
        self.recogniser = sherpa_onnx.OfflineRecognizer.from_nemo_ctc(str(model), str(tokens), num_threads=1)

    def recognise(self, samples):
        stream = self.recogniser.create_stream()
        stream.accept_waveform(RATE, samples)
        self.recogniser.decode_stream(stream)
        return stream.result.text.strip()

    def whole(self, path):
        return self.recognise(load(path)[0])

    def behind_vad(self, path):
        return join_words(text for _, _, text in heard_behind_vad(path, self.recognise))
