"""From a checkpoint to an imported model folder: `model.json` and an ONNX graph for each part."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from voxlane.acoustic.card import BATCH_SUFFIX, ModelCard, Precision
from voxlane.acoustic.conformer import Conformer
from voxlane.acoustic.features import HOP_SECONDS, Floats
from voxlane.acoustic.graph.batches import BatchEncoderBuilder
from voxlane.acoustic.graph.chunks import ChunkEncoderBuilder
from voxlane.acoustic.graph.encoder import EncoderBuilder
from voxlane.acoustic.graph.heads import build_ctc, build_decoder
from voxlane.acoustic.graph.int8 import Int8Layers, ProbedLayers
from voxlane.acoustic.graph.layers import BatchLayers, Layers
from voxlane.acoustic.graph.writer import GraphWriter
from voxlane.acoustic.runtime import open_session
from voxlane.acoustic.units import is_chinese
from voxlane.audio import Recording

# The longest input that the encoder's position tables cover.
MAX_SECONDS = 40.0
# Synthetic English and Mandarin, part of it through a telephone band. Made by scripts/make-examples.
CALIBRATION_SPEECH = Path(__file__).with_name("calibration.opus")


def convert(model: Conformer, folder: Path, *, source: str, precision: Precision, progress: bool) -> None:
    calibration: Mapping[str, Floats] = {}

    def layers(name: str) -> Layers:
        graph = GraphWriter(folder / f"{name}.onnx")
        if precision == "int8":
            return Int8Layers(graph, calibration)
        return Layers(graph, np.float16 if precision == "fp16" else np.float32)

    def batch_layers(name: str, single: Layers) -> BatchLayers:
        return BatchLayers(GraphWriter(folder / f"{name}{BATCH_SUFFIX}", single.graph.weights), single.dtype)

    blocks = model.weights.count("block") * (1 if precision == "fp32" else 2)
    with tqdm(total=blocks, desc="Importing", unit="block", leave=False, disable=None if progress else True) as bar:
        for side in model.decoders:
            build_decoder(model, single := layers(side), side)
            if precision == "fp16":
                build_decoder(model, batch_layers(side, single), side)
        # The head is 2% of the work, and rounding there would go straight into the scores of homophones.
        build_ctc(model, Layers(GraphWriter(folder / "ctc.onnx")))
        if precision == "int8":
            calibration = _calibrate(model, folder / "encoder.onnx", bar.update)
        builder = ChunkEncoderBuilder if model.streams else EncoderBuilder
        builder(model, single := layers("encoder"), MAX_SECONDS).build(bar.update)
        if precision == "fp16":
            BatchEncoderBuilder(model, batch_layers("encoder", single), MAX_SECONDS).build(bar.update)
    model.weights.check_all_read()
    for name, path in model.tokenizer_files.items():
        shutil.copyfile(path, folder / name)
    symbols = model.units.symbols
    chinese = sum(is_chinese(symbol[-1]) for symbol in symbols) > len(symbols) / 4
    ModelCard(
        source=source,
        language="zh" if chinese else "en",
        precision=precision,
        features=model.features,
        frame_seconds=round(HOP_SECONDS * model.subsampling_rate, 3),
        max_seconds=MAX_SECONDS,
        decoders=model.decoders,
        blank=model.units.blank,
        sos=model.sos,
        eos=model.eos,
        symbols=list(symbols),
    ).write(folder)


def _calibrate(model: Conformer, path: Path, on_block: Callable[[], object]) -> dict[str, Floats]:
    """Run a rough int8 encoder over a little speech, and return the inputs of its linear layers."""
    EncoderBuilder(model, ProbedLayers(GraphWriter(path)), MAX_SECONDS).build(on_block)
    session = open_session(path)
    with Recording(CALIBRATION_SPEECH, model.features.sample_rate) as recording:
        samples = np.hstack(list(recording.blocks()))[0]
    runs = [session.run(None, {"features": model.features(half)}) for half in np.array_split(samples, 2)]
    return {output.name: np.concatenate(seen) for output, *seen in zip(session.get_outputs(), *runs, strict=True)}
