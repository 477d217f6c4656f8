"""A WenetSpeech-size model with random weights, against this machine's int8 matrix rate. Needs torch.

python bench/matrix_rate.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from chunks import wenetspeech_size_model

from voxlane.acoustic.graph.int8 import Int8Layers
from voxlane.acoustic.graph.layers import Linear
from voxlane.acoustic.graph.writer import GraphWriter
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.runtime import open_session

GOP_PER_AUDIO_SECOND = 6.6  # the encoder and the CTC head
SECONDS = 5


def one_product(folder, rows, inputs, outputs):
    graph = GraphWriter(folder / "product.onnx")
    layer = Linear("", np.random.randn(outputs, inputs).astype(np.float32), np.zeros(outputs, np.float32))
    y = Int8Layers(graph, {}).linear(graph.input("x", np.float32, [rows, inputs]), layer)
    graph.output("y", y, np.float32, [rows, outputs])
    graph.save()
    session, x = open_session(folder / "product.onnx"), np.random.randn(rows, inputs).astype(np.float32)
    return lambda: session.run(None, {"x": x})


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    model = AcousticModel(wenetspeech_size_model(folder / "imported"))
    samples = np.random.randn(SECONDS * 16000).astype(np.float32) / 10
    product = one_product(folder, 512, 1024, 4096)
    times = [(cpu_seconds(product), cpu_seconds(lambda: model.log_probs(model.encode(samples)))) for _ in range(30)]
product_seconds, model_seconds = np.median(times, axis=0)
rate, speed = 2 * 512 * 1024 * 4096 / 1e9 / product_seconds, SECONDS / model_seconds
print(f"int8 products: {rate:.0f} GOP/s. Model: {speed:.1f}x, {speed * GOP_PER_AUDIO_SECOND / rate:.0%} of that rate")
