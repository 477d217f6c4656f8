"""The layers that the encoder and the decoders are made of, in floating point. Activations are [rows, width]."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from voxlane.acoustic.conformer import Weights
from voxlane.acoustic.features import Floats
from voxlane.acoustic.graph.writer import GraphWriter
from voxlane.acoustic.model import MASKED

NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Linear:
    name: str
    weight: Floats  # [out, in]
    bias: Floats  # [out]

    @classmethod
    def read(cls, weights: Weights, name: str) -> Linear:
        """A linear layer, or a convolution taken as one: everything after the first axis is input."""
        weight = weights[f"{name}.weight"]
        return cls(name, weight.reshape(len(weight), -1), weights[f"{name}.bias"])

    @classmethod
    def stack(cls, *parts: Linear) -> Linear:
        """One product for several layers that read the same input."""
        return cls(parts[0].name, np.vstack([part.weight for part in parts]), np.hstack([part.bias for part in parts]))

    def scaled(self, factor: float) -> Linear:
        return Linear(self.name, self.weight * np.float32(factor), self.bias * np.float32(factor))

    def shifted(self, offset: Floats) -> Linear:
        return Linear(self.name, self.weight, self.bias + offset)


@dataclass(frozen=True)
class Norm:
    gain: Floats
    shift: Floats
    epsilon: float = NORM_EPSILON

    @classmethod
    def read(cls, weights: Weights, name: str, input_scale: float = 1.0) -> Norm:
        """The same norm, for an input that has been multiplied by `input_scale`."""
        return cls(weights[f"{name}.weight"], weights[f"{name}.bias"], NORM_EPSILON * input_scale**2)


class Layers:
    """Standard operators only, in fp32 or fp16.

    The linear layers are told apart by what feeds them. That means nothing here, and everything in `Int8Layers`.
    """

    # The shapes in this package's comments leave out the axis that `BatchLayers` puts in front.
    batch_axes = 0

    def __init__(self, graph: GraphWriter, dtype: DTypeLike = np.float32) -> None:
        self.graph = graph
        self.dtype = dtype

    def floats(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.astype(self.dtype, copy=False)

    def reshape(self, x: str, *shape: int) -> str:
        """A 0 keeps the size of that axis."""
        return self.graph.op("Reshape", x, [0] * self.batch_axes + list(shape))

    def transpose(self, x: str, *order: int) -> str:
        first = self.batch_axes
        return self.graph.op("Transpose", x, perm=[*range(first), *(first + axis for axis in order)])

    def count_rows(self, x: str) -> str:
        return self.graph.op("Shape", x, start=self.batch_axes, end=self.batch_axes + 1)

    def linear(self, x: str, layer: Linear) -> str:
        return self.graph.op("Gemm", x, self.floats(layer.weight), self.floats(layer.bias), transB=1)

    def norm(self, x: str, norm: Norm) -> str:
        return self.graph.op(
            "LayerNormalization", x, self.floats(norm.gain), self.floats(norm.shift), epsilon=norm.epsilon
        )

    def norm_linear(self, x: str, norm: Norm, layer: Linear) -> str:
        return self.linear(self.norm(x, norm), layer)

    def relu_linear(self, x: str, layer: Linear) -> str:
        return self.linear(self.graph.op("Relu", x), layer)

    def swish_linear(self, x: str, layer: Linear) -> str:
        return self.linear(self.swish(x), layer)

    def feed_forward(self, x: str, norm: Norm, up: Linear, down: Linear) -> str:
        return self.swish_linear(self.norm_linear(x, norm, up), down)

    def patch_linear(self, x: str, patches: str, layer: Linear) -> str:
        """A convolution as one product: row i reads the rows of `x` listed in `patches[i]`, side by side."""
        return self.linear(self.gather_patches(x, patches), layer)

    def gather_patches(self, x: str, patches: str) -> str:
        return self.graph.op("Flatten", self.graph.op("Gather", x, patches))

    def swish(self, x: str) -> str:
        return self.graph.op("Mul", x, self.graph.op("Sigmoid", x))

    def split_heads(self, x: str, parts: int, heads: int) -> list[str]:
        """[rows, parts * width] to `parts` tensors of [heads, rows, width / heads]."""
        stacked = self.transpose(self.reshape(x, 0, parts * heads, -1), 1, 0, 2)
        return self.graph.ops("Split", parts, stacked, axis=self.batch_axes)

    def attend(self, query: str, key: str, value: str, extra_scores: str | None = None) -> str:
        """Attention over split heads, with the query already scaled. Returns [rows, width]."""
        op = self.graph.op
        scores = op("MatMul", query, self.transpose(key, 0, 2, 1))  # [heads, queries, keys]
        if extra_scores is not None:
            scores = op("Add", scores, extra_scores)
        mixed = op("MatMul", op("Softmax", scores, axis=-1), value)
        return self.reshape(self.transpose(mixed, 1, 0, 2), 0, -1)


class BatchLayers(Layers):
    """For GPUs. Activations are [batch, rows, width], and the rows past each item's length are padding."""

    batch_axes = 1

    def linear(self, x: str, layer: Linear) -> str:
        # Transposed as the graph loads, so that the weights file can be the one that `Layers` wrote.
        weight = self.graph.op("Transpose", self.floats(layer.weight))
        return self.graph.op("Add", self.graph.op("MatMul", x, weight), self.floats(layer.bias))

    def inside(self, x: str, lengths: str, axis: int = 1) -> str:
        """[batch, n]: which of the n places along this axis of `x` are not padding. `lengths` is [batch, 1]."""
        op = self.graph.op
        count = op("Squeeze", op("Shape", x, start=axis, end=axis + 1))
        return op("Less", op("Range", np.array(0, np.int64), count, np.array(1, np.int64)), lengths)

    def key_mask(self, inside: str) -> str:
        """[batch, 1, 1, keys], to add to attention scores."""
        mask = self.graph.op("Where", inside, np.array(0, self.dtype), np.array(MASKED, self.dtype))
        return self.graph.op("Unsqueeze", mask, [1, 2])


def sinusoids(positions: NDArray[np.int64], width: int) -> Floats:
    """[positions, width], with sines and cosines interleaved."""
    angles = positions[:, None] * 10000.0 ** (-np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(positions), width).astype(np.float32)
