"""The linear layers as int8 products, for CPUs.

Rounding is what costs accuracy, and three things keep it small:

- Weights use as much of the eight bits as AVX2 allows (`quantise_weights`).
- After a layer norm, a few channels are always far larger than the rest. Their mean and part of their spread are
  moved into the weights, which changes nothing but the rounding (`norm_linear`).
- After an activation, the large values come and go from frame to frame, so each frame gets its own scale
  (`_linear_by_row`).

Ranges are always taken from the input at run time, so no audio can be clipped. Calibration only spends them better.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.features import Floats
from voxlane.acoustic.graph.layers import Layers, Linear, Norm
from voxlane.acoustic.graph.writer import GraphWriter

SWISH_DEPTH = 0.2785  # swish never goes below minus this
TINY = 1e-12
# A hidden unit is dead if its input stays this far below zero, even this many deviations above its mean.
DEAD_BELOW, DEAD_DEVIATIONS = -6.0, 6.0


def quantise_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """[out, in] to int8 [in, out] and a scale for each output.

    Without VNNI, x86 multiplies bytes in neighbouring pairs and adds each pair in 16 bits, which saturates when
    255 * |w0 + w1| passes 32767. The usual cure is 7-bit weights. Bounding each pair's sum is as safe, and 4 dB finer.
    """
    pair_sums = weight[:, :-1:2] + weight[:, 1::2]
    bounds = [weight.max(axis=1), -weight.min(axis=1), pair_sums.max(axis=1), -pair_sums.min(axis=1)]
    scale = np.max(bounds, axis=0).clip(min=TINY) / 127
    levels = weight / scale[:, None]
    return np.rint(levels, out=levels).astype(np.int8).T, scale


class Int8Layers(Layers):
    """`calibration` holds, by layer name, what a `ProbedLayers` graph put out for some speech."""

    def __init__(self, graph: GraphWriter, calibration: Mapping[str, Floats]) -> None:
        super().__init__(graph)
        self._calibration = calibration

    def linear(self, x: str, layer: Linear) -> str:
        return self.graph.op("com.microsoft.DynamicQuantizeMatMul", x, *quantise_weights(layer.weight), "", layer.bias)

    def norm_linear(self, x: str, norm: Norm, layer: Linear) -> str:
        seen = self._calibration.get(layer.name)  # [frames, in]
        if seen is not None:
            # W x + b = (W s) ((x - mean) / s) + (W mean + b). This s makes both factors equally hard to round.
            mean = seen.mean(axis=0)
            weight_spread = np.sqrt(np.einsum("oi,oi->i", layer.weight, layer.weight))
            scale = np.sqrt(_floored(seen.std(axis=0)) / _floored(weight_spread))
            norm = Norm(norm.gain / scale, (norm.shift - mean) / scale, norm.epsilon)
            layer = Linear(layer.name, layer.weight * scale, layer.bias + layer.weight @ mean)
        return super().norm_linear(x, norm, layer)

    def relu_linear(self, x: str, layer: Linear) -> str:
        # With the zero point at 0, rounding to unsigned bytes is itself the ReLU.
        return self._linear_by_row(x, layer, zero_point=0, least_step=TINY)

    def swish_linear(self, x: str, layer: Linear) -> str:
        # The product takes one zero point for all rows: give the negative side the share that a typical row needs.
        peaks = self._calibration.get(layer.name)
        typical_peak = 4.0 if peaks is None else max(float(np.median(peaks)), SWISH_DEPTH)
        zero_point = int(np.ceil(255 * SWISH_DEPTH / (SWISH_DEPTH + typical_peak)))
        return self._linear_by_row(self.swish(x), layer, zero_point, least_step=SWISH_DEPTH / zero_point)

    def feed_forward(self, x: str, norm: Norm, up: Linear, down: Linear) -> str:
        """Training leaves some hidden units so far negative that swish gives nothing for them. They are left out."""
        seen = self._calibration.get(up.name)
        if seen is not None:
            hidden = seen @ up.weight.T + up.bias
            reach = np.maximum(hidden.mean(axis=0) + DEAD_DEVIATIONS * hidden.std(axis=0), hidden.max(axis=0))
            dead = min(int((reach < DEAD_BELOW).sum()), len(reach) - 1) // 16 * 16  # the kernels work 16 at a time
            live = np.sort(reach.argsort()[dead:])
            up, down = (
                Linear(up.name, up.weight[live], up.bias[live]),
                Linear(down.name, down.weight[:, live], down.bias),
            )
        return super().feed_forward(x, norm, up, down)

    def patch_linear(self, x: str, patches: str, layer: Linear) -> str:
        # Patches overlap, so they are gathered after rounding, when they are a quarter the size.
        levels, step, zero_point = self.graph.ops("DynamicQuantizeLinear", 3, x)
        weight, scale = quantise_weights(layer.weight)
        rows = self.gather_patches(levels, patches)
        return self.graph.op(
            "com.microsoft.MatMulIntegerToFloat", rows, weight, step, scale, zero_point, "", layer.bias
        )

    def _linear_by_row(self, x: str, layer: Linear, zero_point: int, least_step: float) -> str:
        op = self.graph.op
        zero = np.array(zero_point, np.uint8)
        steps = op("Mul", self._row_peaks(x), np.array(1 / (255 - zero_point), np.float32))
        steps = op("Max", steps, np.array(least_step, np.float32))  # [rows]
        levels = op("QuantizeLinear", x, steps, op("Expand", zero, op("Shape", steps)), axis=0)
        weight, scale = quantise_weights(layer.weight)
        product = op("com.microsoft.MatMulIntegerToFloat", levels, weight, np.array(1, np.float32), scale, zero)
        return op("Add", op("Mul", product, op("Unsqueeze", steps, [1])), layer.bias)

    def _row_peaks(self, x: str) -> str:
        return self.graph.op("ReduceMax", x, axes=[1], keepdims=0)


class ProbedLayers(Int8Layers):
    """Uncalibrated, and with one more graph output for each layer that calibration can help."""

    def __init__(self, graph: GraphWriter) -> None:
        super().__init__(graph, {})

    def norm_linear(self, x: str, norm: Norm, layer: Linear) -> str:
        self.graph.output(layer.name, self.norm(x, norm), np.float32, ["frames", len(norm.gain)])
        return super().norm_linear(x, norm, layer)

    def swish_linear(self, x: str, layer: Linear) -> str:
        self.graph.output(layer.name, self._row_peaks(self.swish(x)), np.float32, ["frames"])
        return super().swish_linear(x, layer)


def _floored(spread: Floats) -> Floats:
    """A channel that happened to be still during calibration must not be magnified without bound."""
    floored: Floats = spread.clip(min=0.1 * float(np.median(spread)) + TINY)
    return floored
