"""A WenetSpeech-size model with random weights, against this machine's int8 matrix rate. Needs torch.

python bench/matrix_rate.py
"""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from voxlane.acoustic.graph.int8 import Int8Layers
from voxlane.acoustic.graph.layers import Linear
from voxlane.acoustic.graph.writer import GraphWriter
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.runtime import open_session
from voxlane.acoustic.store import import_model

TINY = Path(__file__).parents[1] / "tests/data/wenet-models/tiny-mandarin"
# Each size in the tiny model, and what it is in WenetSpeech's U2++.
SIZES = {96: 512, 192: 1024, 384: 2048, 256: 2048, 3000: 5538, 96 * 19: 512 * 19, 4: 8, 24: 64, 8: 15}
GOP_PER_AUDIO_SECOND = 6.6  # the encoder and the CTC head
SECONDS = 5


def write_package(folder):
    tensors = {}
    for name, tiny in torch.load(TINY / "final.pt").items():
        if not re.search(r"coders\.[1-9]", name):
            for layer in range(12 if "encoders." in name else 3 if "decoders." in name else 1):
                random = 0.03 * torch.randn([SIZES.get(size, size) for size in tiny.shape])
                value = tiny if "cmvn" in name else random + bool(re.search("norm.*weight", name))
                tensors[name.replace("coders.0", f"coders.{layer}")] = value
    torch.save(tensors, folder / "final.pt")
    (folder / "train.yaml").write_text("encoder_conf: {causal: true}\ndecoder_conf: {attention_heads: 8}\n")
    (folder / "units.txt").write_text("".join(f"{chr(0x4E00 + unit)} {unit}\n" for unit in range(5538)), "utf-8")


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
    write_package(folder)
    import_model(folder, folder / "imported")
    model, samples = AcousticModel(folder / "imported"), np.random.randn(SECONDS * 16000).astype(np.float32) / 10
    product = one_product(folder, 512, 1024, 4096)
    times = [(cpu_seconds(product), cpu_seconds(lambda: model.log_probs(model.encode(samples)))) for _ in range(30)]
product_seconds, model_seconds = np.median(times, axis=0)
rate, speed = 2 * 512 * 1024 * 4096 / 1e9 / product_seconds, SECONDS / model_seconds
print(f"int8 products: {rate:.0f} GOP/s. Model: {speed:.1f}x, {speed * GOP_PER_AUDIO_SECOND / rate:.0%} of that rate")
