"""sherpa-onnx, the fastest peer on a CPU, on one thread. Needs the sherpa-onnx and silero-vad packages."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import sherpa_onnx
from sets import RATE, load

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
        found = [(start, self.recognise(speech)) for one in load(path) for start, speech in silero_stretches(one)]
        return join_words(text for _, text in sorted(found))
