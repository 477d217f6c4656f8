"""What a live stream costs the acoustic model: WenetSpeech's size, random weights, int8, one core. Needs torch.

python bench/chunks.py [--folder DIR]
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from voxlane.acoustic.card import FILE_NAME
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import import_model

TINY = Path(__file__).parents[1] / "tests/data/wenet-models/tiny-mandarin"
# Each size in the tiny model, and what it is in WenetSpeech's U2++.
SIZES = {96: 512, 192: 1024, 384: 2048, 256: 2048, 3000: 5538, 96 * 19: 512 * 19, 4: 8, 24: 64, 8: 15}
CONFIG = "encoder_conf: {causal: true, use_dynamic_chunk: true}\ndecoder_conf: {attention_heads: 8}\n"
# Frames in a chunk, left chunks, and seconds in the utterance.
CASES = [(16, None, 5), (16, None, 20), (16, 4, 20), (8, None, 5), (32, None, 5)]


def write_package(folder):
    import torch

    torch.manual_seed(0)
    tensors = {}
    for name, tiny in torch.load(TINY / "final.pt").items():
        if not re.search(r"coders\.[1-9]", name):
            for layer in range(12 if "encoders." in name else 3 if "decoders." in name else 1):
                random = 0.03 * torch.randn([SIZES.get(size, size) for size in tiny.shape])
                value = tiny if "cmvn" in name else random + bool(re.search("norm.*weight", name))
                tensors[name.replace("coders.0", f"coders.{layer}")] = value
    torch.save(tensors, folder / "final.pt")
    (folder / "train.yaml").write_text(CONFIG)
    (folder / "units.txt").write_text("".join(f"{chr(0x4E00 + unit)} {unit}\n" for unit in range(5538)), "utf-8")


def wenetspeech_size_model(folder):
    """An imported int8 model in `folder`, which is made unless it is there already."""
    if not (folder / FILE_NAME).exists():
        with tempfile.TemporaryDirectory() as package:
            write_package(Path(package))
            import_model(package, folder)
    return folder


def streams_per_core(model, chunk_frames, left_chunks, seconds):
    """Features, the encoder and the CTC head, chunk by chunk. Returns that and the offline speed, timed by turns."""
    samples = np.random.default_rng(0).standard_normal(seconds * model.sample_rate, np.float32) / 10
    ratios = []
    for _ in range(3):
        started, stream = time.process_time(), model.open_stream(chunk_frames, left_chunks)
        for packet in np.split(samples, 50 * seconds):
            if len(states := stream.push(packet)):
                model.log_probs(states)
        model.log_probs(stream.finish())
        middle = time.process_time()
        model.log_probs(model.encode(samples))
        ratios.append((seconds / (middle - started), seconds / (time.process_time() - middle)))
    return np.median(ratios, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the model here between runs")
    with tempfile.TemporaryDirectory() as scratch:
        model = AcousticModel(wenetspeech_size_model(parser.parse_args().folder or Path(scratch, "model")))
        print("chunk ms  left chunks  utterance s  streams a core  offline speed  ratio")
        for frames, left, seconds in CASES:
            live, offline = streams_per_core(model, frames, left, seconds)
            case = f"{frames * 40:8}  {left or 'all':>11}  {seconds:11}"
            print(f"{case}  {live:14.1f}  {offline:12.1f}x  {live / offline:5.2f}")


if __name__ == "__main__":
    main()
