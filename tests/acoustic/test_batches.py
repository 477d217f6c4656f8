"""The graphs with a batch axis, against those without."""

import numpy as np
import pytest
from voxlane.services.triton.padding import pad_tree

from tests.sounds import WENET_MODELS, mandarin
from voxlane.acoustic.graph.batches import BatchEncoderBuilder
from voxlane.acoustic.graph.heads import build_decoder
from voxlane.acoustic.graph.layers import BatchLayers
from voxlane.acoustic.graph.writer import GraphWriter
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.runtime import open_session
from voxlane.acoustic.sources import read_source
from voxlane.acoustic.store import import_model

pytestmark = pytest.mark.filterwarnings("ignore")  # transformers warns as it is imported
# Every remainder of every subsampling, and no padding at all.
LENGTHS = [*range(17, 25), 301, 400]


@pytest.fixture(scope="module", params=["tiny-mandarin", "random-new-layout", "random-old-layout", "fastconformer"])
def source(request):
    name = request.param
    return request.getfixturevalue(name)[0] if name == "fastconformer" else WENET_MODELS / name


@pytest.fixture(scope="module", params=[("fp32", 1e-4), ("fp16", 0.02)], ids=["fp32", "fp16"])
def graphs(request, source, tmp_path_factory):
    """The model, its batched sessions and the tolerance. fp32 would show a leak that fp16's rounding hides."""
    (precision, tolerance), folder = request.param, tmp_path_factory.mktemp("model")
    import_model(source, folder, precision=precision)
    if precision == "fp32":
        conformer = read_source(source, folder, checkpoint=None, progress=False)
        BatchEncoderBuilder(conformer, BatchLayers(GraphWriter(folder / "encoder-batch.onnx")), 40).build(lambda: None)
        for side in conformer.decoders:
            build_decoder(conformer, BatchLayers(GraphWriter(folder / f"{side}-batch.onnx")), side)
    model = AcousticModel(folder)
    sessions = {name: open_session(folder / f"{name}-batch.onnx") for name in ("encoder", *model.card.decoders)}
    return model, sessions, tolerance


def test_padding_and_batch_mates_change_no_result(graphs, monkeypatch):
    model, sessions, tolerance = graphs
    features = model.card.features(mandarin())
    items = [features[index * 9 :][:length] for index, length in enumerate(LENGTHS)]
    batch = np.stack([np.pad(item, [(0, 400 - len(item)), (0, 0)], constant_values=np.nan) for item in items])
    states, lengths = sessions["encoder"].run(None, {"features": batch, "lengths": np.array(LENGTHS)[:, None]})
    alone = [model.encode_features(item) for item in items]
    for expected, padded, (length,) in zip(alone, states, lengths, strict=True):
        assert length == len(expected)
        assert np.abs(padded[:length] - expected).max() < tolerance

    requests, run = [], model._run
    monkeypatch.setattr(model, "_run", lambda graph, **inputs: requests.append(inputs) or run(graph, **inputs))
    for side in model.card.decoders:
        requests.clear()
        for one, hypotheses in zip(alone[-3:], ([[]], [[3, 4, 5], [3, 6]], [[7] * 30, [7, 8], [9]]), strict=True):
            model.decoder_scores(one, hypotheses, right=side == "right")
        padded = [pad_tree(request) for request in requests]
        (scores,) = sessions[side].run(None, {name: np.stack([one[name] for one in padded]) for name in padded[0]})
        for request, row in zip(requests, scores, strict=True):
            assert np.abs(row[: len(request["picks"])] - run(side, **request)).max() < tolerance


def test_the_batched_graphs_share_the_weights_of_the_others(tiny_model, tmp_path):
    sizes = {}
    for precision in ("fp16", "fp32"):
        import_model(tiny_model, tmp_path / precision, precision=precision)
        sizes[precision] = sum(path.stat().st_size for path in (tmp_path / precision).glob("[!c]*.weights"))
    assert sizes["fp16"] < 0.53 * sizes["fp32"]
