import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxlane.acoustic.graph.int8 import Int8Layers, quantise_weights
from voxlane.acoustic.graph.layers import Linear, Norm
from voxlane.acoustic.graph.writer import GraphWriter
from voxlane.acoustic.runtime import open_session

rng = np.random.default_rng(0)
LAYER = Linear("layer", rng.normal(size=(48, 256)).astype(np.float32), np.zeros(48, np.float32))


def run(folder, build, x, calibration=None):
    graph = GraphWriter(folder / "layer.onnx")
    output = build(Int8Layers(graph, calibration or {}), graph.input("x", np.float32, ["rows", x.shape[1]]))
    graph.output("y", output, np.float32, ["rows", 48])
    graph.save()
    return open_session(folder / "layer.onnx").run(None, {"x": x.astype(np.float32)})[0]


@given(st.integers(0, 2**32), st.integers(2, 40))
def test_no_pair_of_weights_can_saturate_sixteen_bits(seed, width):
    weight = np.random.default_rng(seed).standard_t(2, size=(5, width)).astype(np.float32)
    levels, scale = quantise_weights(weight)
    assert 255 * np.abs(levels[:-1:2].astype(int) + levels[1::2]).max() <= 32767
    assert np.abs(levels.T - weight / scale[:, None]).max() <= 0.501


@pytest.mark.parametrize("rows", [1, 7, 40])
def test_the_largest_inputs_multiply_exactly_on_this_cpu(tmp_path, rows):
    levels, scale = quantise_weights(LAYER.weight)
    y = run(tmp_path, lambda layers, x: layers.linear(x, LAYER), np.full((rows, 256), 255.0))
    assert y[-1] == pytest.approx(255.0 * levels.sum(axis=0) * scale, rel=1e-5)


def test_a_loud_frame_does_not_coarsen_the_others(tmp_path):
    x = rng.normal(size=(4, 256))
    alone = run(tmp_path, lambda layers, x: layers.swish_linear(x, LAYER), x)
    beside = run(tmp_path, lambda layers, x: layers.swish_linear(x, LAYER), np.vstack([x, 1000 * x]))
    assert np.array_equal(alone, beside[:4])


def test_calibration_takes_out_the_error_of_outlying_channels(tmp_path):
    norm = Norm(np.ones(256, np.float32), np.where(np.arange(256) < 2, 100, 0).astype(np.float32))
    x, other = rng.normal(size=(2, 200, 256)).astype(np.float32)

    def normed(x):
        return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True) + norm.shift

    plain, calibrated = (
        (
            run(tmp_path, lambda layers, x: layers.norm_linear(x, norm, LAYER), x, seen) - normed(x) @ LAYER.weight.T
        ).std()
        for seen in (None, {"layer": normed(other)})
    )
    assert calibrated < plain / 5


def test_dead_hidden_units_are_left_out_without_changing_the_result(tmp_path):
    x = rng.normal(size=(100, 256)).astype(np.float32)
    norm = Norm(np.ones(256, np.float32), np.zeros(256, np.float32))
    bias = np.where(np.arange(256) % 2, -30, 0).astype(np.float32)
    up = Linear("up", rng.normal(size=(256, 256)).astype(np.float32) / 16, bias)
    results, sizes = [], []
    for calibration in (None, {"up": x}):
        results.append(run(tmp_path, lambda layers, x: layers.feed_forward(x, norm, up, LAYER), x, calibration))
        sizes.append((tmp_path / "layer.weights").stat().st_size)
    assert (results[0] - results[1]).std() < 0.05 * results[0].std()
    assert sizes[1] < 0.6 * sizes[0]
