"""The tagger as an ONNX graph. It is the only copy of the weights: further training reads them back from it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float32]

LAYERS = 2
# torch stacks the gates as input, forget, cell, output; ONNX as input, output, forget, cell.
_ONNX_GATES = [0, 3, 1, 2]
_TORCH_GATES = [0, 2, 3, 1]
_DIRECTIONS = ("", "_reverse")
_LSTM_INPUTS = {"W": ("weight_ih",), "R": ("weight_hh",), "B": ("bias_ih", "bias_hh")}


@dataclass(frozen=True)
class Weights:
    """The embedding table [entry, width], and the other parameters under their torch names."""

    table: Array
    layers: dict[str, Array]


def write_graph(weights: Weights, path: Path) -> None:
    """The graph maps `features` [token, 4] to `scores` [token, marks + cases].

    The table is stored as 8-bit rows with a scale each and the rest as fp16, to keep the file small. Sums are fp32.
    """
    scales = np.maximum(np.abs(weights.table).max(axis=1, keepdims=True), 1e-6) / 127
    exact = {
        "table": np.round(weights.table / scales).astype(np.int8),
        "scales": scales,
        "feature_axis": np.array([1]),
        "joined": np.array([0, 1, -1]),
        "flat": np.array([0, -1]),
    }
    halved = {name: weights.layers[name] for name in ("output.weight", "output.bias")}
    node = helper.make_node
    nodes = [
        node("Gather", ["table", "features"], ["codes"]),
        node("Gather", ["scales", "features"], ["row_scales"]),
        node("Cast", ["codes"], ["unscaled"], to=TensorProto.FLOAT),
        node("Mul", ["unscaled", "row_scales"], ["rows"]),
        node("ReduceSum", ["rows", "feature_axis"], ["x0"]),  # [token, batch of 1, width]
    ]
    for layer in range(LAYERS):
        for name, parts in _LSTM_INPUTS.items():
            halved[f"{name}{layer}"] = np.stack(
                [
                    np.concatenate([_gates(weights.layers[f"lstm.{p}_l{layer}{side}"], _ONNX_GATES) for p in parts])
                    for side in _DIRECTIONS
                ]
            )
        inputs = [f"{name}{layer}" for name in ("x", *_LSTM_INPUTS)]
        hidden = halved[f"R{layer}"].shape[-1]
        nodes.append(node("LSTM", inputs, [f"y{layer}"], direction="bidirectional", hidden_size=hidden))
        nodes.append(node("Reshape", [f"y{layer}", "joined"], [f"x{layer + 1}"]))
    nodes.append(node("Reshape", [f"x{LAYERS}", "flat"], ["states"]))
    nodes.append(node("Gemm", ["states", "output.weight", "output.bias"], ["scores"], transB=1))
    casts = [node("Cast", [f"{name}.fp16"], [name], to=TensorProto.FLOAT) for name in halved]
    tensors = exact | {f"{name}.fp16": array.astype(np.float16) for name, array in halved.items()}
    graph = helper.make_graph(
        casts + nodes,
        "punctuation",
        [helper.make_tensor_value_info("features", TensorProto.INT64, ["tokens", 4])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["tokens", len(halved["output.bias"])])],
        [numpy_helper.from_array(array, name) for name, array in tensors.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def read_graph(path: Path) -> Weights:
    tensors = {
        tensor.name.removesuffix(".fp16"): numpy_helper.to_array(tensor).astype(np.float32)
        for tensor in onnx.load(path).graph.initializer
    }
    layers = {name: tensors[name] for name in ("output.weight", "output.bias")}
    for layer in range(LAYERS):
        for name, parts in _LSTM_INPUTS.items():
            for side, stacked in zip(_DIRECTIONS, tensors[f"{name}{layer}"], strict=True):
                for part, array in zip(parts, np.split(stacked, len(parts)), strict=True):
                    layers[f"lstm.{part}_l{layer}{side}"] = _gates(array, _TORCH_GATES)
    return Weights(tensors["table"] * tensors["scales"], layers)


def _gates(array: Array, order: list[int]) -> Array:
    return array.reshape(4, -1)[order].reshape(array.shape)
