import json
import shutil

import numpy as np
import onnx
import pytest

from tests.sounds import WENET_MODELS, mandarin
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import import_model

EXPECTED = WENET_MODELS / "expected"
PACKAGES = ["tiny-mandarin", "random-new-layout", "random-old-layout"]


def imported(source, folder, precision):
    import_model(source, folder / precision, precision=precision)
    return AcousticModel(folder / precision)


@pytest.mark.parametrize("package", PACKAGES)
def test_fp32_gives_wenets_own_outputs(package, tmp_path):
    model = imported(WENET_MODELS / package, tmp_path, "fp32")
    expected = np.load(EXPECTED / f"{package}.npz")
    features = model.card.features(mandarin())
    assert np.abs(features - np.load(EXPECTED / "fbank.npy")).max() < 1e-3
    states = model.encode_features(features)
    assert np.abs(states - expected["encoder_out"]).max() < 1e-3
    top = np.take_along_axis(model.log_probs(states), expected["ctc_top_ids"].astype(int), axis=1)
    assert np.abs(top - expected["ctc_top_log_probs"]).max() < 1e-3

    best = [json.loads(line) for line in (EXPECTED / f"{package}.nbest.jsonl").read_text().splitlines()]
    assert model.card.decoders == [side for side in ("left", "right") if side in best[0]]
    for side in model.card.decoders:
        scores = model.decoder_scores(states, [row["ids"] for row in best], right=side == "right")
        assert scores == pytest.approx([row[side] for row in best], abs=1e-3)


@pytest.mark.parametrize("package", PACKAGES)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp16", 0.02), ("int8", 0.1)])
def test_lower_precisions_stay_close(package, precision, tolerance, tmp_path):
    states = imported(WENET_MODELS / package, tmp_path, precision).encode(mandarin())
    assert np.abs(states - np.load(EXPECTED / f"{package}.npz")["encoder_out"]).max() < tolerance


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_float_graphs_are_standard_onnx(tiny_model, precision, tmp_path):
    graphs = list(imported(tiny_model, tmp_path, precision).folder.glob("*.onnx"))
    assert len(graphs) == {"fp32": 4, "fp16": 7}[precision]
    for path in graphs:
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path, load_external_data=False).graph.node} == {""}


@pytest.mark.filterwarnings("ignore")
def test_fastconformer_gives_the_outputs_of_transformers(fastconformer, tmp_path):
    import torch

    source, reference, extractor = fastconformer
    model = imported(source, tmp_path, "fp32")
    for length in (3200, 20001, len(mandarin())):
        samples = mandarin()[-length:]
        inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
        features = model.card.features(samples)
        assert np.abs(features - inputs["input_features"][0, :-1].numpy()).max() < 1e-3
        log_probs = model.log_probs(model.encode_features(features))
        with torch.no_grad():
            expected = reference(**inputs).logits[0].log_softmax(-1).numpy()
        assert np.abs(log_probs - expected[: len(log_probs)]).max() < 1e-3
    assert len(model.encode(np.resize(mandarin(), round(model.card.max_seconds * 16000)))) == 500


def test_fp16_holds_an_input_that_training_scales_past_its_range(tmp_path):
    import torch

    source = shutil.copytree(WENET_MODELS / "random-new-layout", tmp_path / "source")
    tensors = torch.load(source / "final.pt")
    tensors["encoder.embed.linear.bias"][0] = 20000  # times sqrt(32), it is over 65504
    torch.save(tensors, source / "final.pt")
    half, full = (imported(source, tmp_path, precision).encode(mandarin()) for precision in ("fp16", "fp32"))
    assert np.abs(half - full).max() < 0.05
