"""Making audio for tests."""

import io
from functools import cache
from pathlib import Path

import av
import numpy as np

from voxlane.audio import Recording

RATE = 16000
WENET_MODELS = Path(__file__).parent / "data" / "wenet-models"
EXAMPLES = Path(__file__).parents[1] / "examples"


def decode(source, rate=RATE):
    with Recording(source, rate) as recording:
        blocks = list(recording.blocks())
    return np.hstack(blocks) if blocks else np.zeros((1, 0), np.float32), recording


@cache
def mandarin():
    """Five seconds that the tiny model understands."""
    return decode(WENET_MODELS / "expected" / "speech.wav")[0][0]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def encode(samples, container="wav", codec="pcm_s16le", rate=RATE, **settings):
    """A file's bytes. `samples` is [n] or [channels, n], at RATE."""
    samples = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo"}.get(len(samples), f"{len(samples)}c")
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, layout=layout, **settings)
        for start in range(0, samples.shape[1], RATE):
            frame = av.AudioFrame.from_ndarray(samples[:, start : start + RATE].T.reshape(1, -1).copy(), "flt", layout)
            frame.sample_rate, frame.pts = RATE, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        output.start_encoding()
    return file.getvalue()
