"""The Conformer encoder, for one stretch of speech: `features` [frames, mel bins] to `states` [T, width]."""

import math
from collections.abc import Callable

import numpy as np

from voxlane.acoustic.conformer import Conformer, SubsamplingLayer
from voxlane.acoustic.features import HOP_SECONDS, Floats
from voxlane.acoustic.graph.layers import NORM_EPSILON, Layers, Linear, Norm, sinusoids
from voxlane.acoustic.graph.writer import Operand
from voxlane.errors import ModelError


class EncoderBuilder:
    def __init__(self, model: Conformer, layers: Layers, max_seconds: float) -> None:
        self._model = model
        self._weights = model.weights
        self._layers = layers
        self._op = layers.graph.op
        self._heads, self._head_width = model.weights["block.0.attention.bias_u"].shape
        self._width = self._heads * self._head_width
        self._max_frames = math.ceil(max_seconds / HOP_SECONDS / model.subsampling_rate) + 1

    def build(self, on_block: Callable[[], object]) -> None:
        layers, graph = self._layers, self._layers.graph
        x = self._features()
        if "cmvn.mean" in self._weights:
            x = self._op("Mul", self._op("Sub", x, self._weights["cmvn.mean"]), self._weights["cmvn.istd"])
        x = self._subsample(graph.cast(x, layers.dtype))
        length = layers.count_rows(x)
        for index in range(self._weights.count("block")):
            block = f"block.{index}"
            # Training multiplies the input by sqrt(width), which takes it past the range of fp16. Dividing what the
            # first block adds to it comes to the same, since nothing reads that sum but layer norms.
            scale = self._width**-0.5 if index == 0 and self._model.scale_input else 1.0
            x = self._op("Add", x, self._half_feed_forward(x, f"{block}.ff1", scale))
            x = self._op("Add", x, self._attention(x, f"{block}.attention", scale, length))
            x = self._op("Add", x, self._convolution(x, f"{block}.conv", scale))
            x = self._op("Add", x, self._half_feed_forward(x, f"{block}.ff2", scale))
            x = layers.norm(x, self._norm(f"{block}.norm", scale))
            on_block()
        if "final_norm.weight" in self._weights:
            x = layers.norm(x, self._norm("final_norm"))
        self._save(x)

    def _features(self) -> str:
        return self._layers.graph.input("features", np.float32, ["frames", self._model.features.mel_bins])

    def _save(self, states: str) -> None:
        self._layers.graph.output("states", states, np.float32, ["T", self._width])
        self._layers.graph.save()

    def _linear(self, name: str) -> Linear:
        return Linear.read(self._weights, name)

    def _norm(self, name: str, input_scale: float = 1.0) -> Norm:
        return Norm.read(self._weights, name, input_scale)

    def _subsample(self, features: str) -> str:
        """Strided convolutions over time and frequency, then one row of `width` for each remaining frame."""
        op = self._op
        x = self._as_image(features)  # [1, channels, time, frequency]
        channels, bands = 1, self._model.features.mel_bins
        for layer in self._model.subsampling:
            channels_out, channels_read, size, _ = self._weights[f"{layer.name}.weight"].shape
            bands_out = (bands + 2 * layer.padding - size) // layer.stride + 1
            if channels_read > 1 and size > 1 and not layer.padding and not self._layers.batch_axes:
                x = self._dense_convolution(x, layer, bands, bands_out)
            else:
                x = self._plain_convolution(x, layer, channels)
            if layer.relu and layer is not self._model.subsampling[-1]:
                x = op("Relu", x)
            channels, bands = channels_out, bands_out
        rows = self._layers.reshape(op("Transpose", x, perm=[0, 2, 3, 1]), -1, bands * channels)
        # The checkpoint expects each row channel by channel; here it is band by band.
        out = self._linear("subsample.out")
        if out.weight.shape[1] != channels * bands:
            raise ModelError("the mel bins and input layer in the configuration do not fit the tensor subsample.out")
        by_band = out.weight.reshape(-1, channels, bands).transpose(0, 2, 1).reshape(out.weight.shape)
        return self._layers.relu_linear(rows, Linear(out.name, by_band, out.bias))

    def _as_image(self, x: str) -> str:
        """Put axes of size 1 before the last two, until there are four."""
        return self._op("Unsqueeze", x, [0, 1][self._layers.batch_axes :])

    def _plain_convolution(self, x: str, layer: SubsamplingLayer, channels: int) -> str:
        weight, bias = (self._layers.floats(self._weights[f"{layer.name}.{part}"]) for part in ("weight", "bias"))
        shape = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4, "group": channels // weight.shape[1]}
        return self._op("Conv", x, weight, bias, **shape)

    def _dense_convolution(self, x: str, layer: SubsamplingLayer, bands: int, bands_out: int) -> str:
        """A third of a WeNet encoder's work. As a product of patches it can run in int8 like any linear layer."""
        op = self._op
        weight = self._weights[f"{layer.name}.weight"]
        channels_out, channels, size, _ = weight.shape
        cells = op("Reshape", op("Transpose", x, perm=[0, 2, 3, 1]), [-1, channels])  # [time * bands, channels]
        # Patches are lists of cells: where each output frame begins, plus offsets that all frames share.
        end = op("Squeeze", op("Sub", op("Shape", cells, end=1), [(size - 1) * bands]))
        beginnings = op("Range", np.array(0, np.int64), end, np.array(layer.stride * bands, np.int64))
        window = (np.arange(size)[:, None] * bands + np.arange(size)).ravel()
        offsets = np.arange(bands_out)[:, None] * layer.stride + window  # [bands_out, size * size]
        patches = op("Add", op("Unsqueeze", beginnings, [1, 2]), offsets.astype(np.int64))
        matrix = weight.transpose(0, 2, 3, 1).reshape(channels_out, -1)
        linear = Linear(layer.name, matrix, self._weights[f"{layer.name}.bias"])
        y = self._layers.patch_linear(cells, op("Reshape", patches, [-1, size * size]), linear)
        return op("Transpose", op("Reshape", y, [1, -1, bands_out, channels_out]), perm=[0, 3, 1, 2])

    def _half_feed_forward(self, x: str, name: str, scale: float) -> str:
        up, down = self._linear(f"{name}.up"), self._linear(f"{name}.down").scaled(scale / 2)
        return self._layers.feed_forward(x, self._norm(f"{name}.norm", scale), up, down)

    def _attention(self, x: str, name: str, scale: float, length: str) -> str:
        """Scores are ((q + u) k + (q + v) p) / sqrt(head width). The root and u are folded into q's weights."""
        layers = self._layers
        u, v = self._weights[f"{name}.bias_u"], self._weights[f"{name}.bias_v"]  # [heads, head width]
        root = self._head_width**-0.5
        to_query = self._linear(f"{name}.q").shifted(u.ravel()).scaled(root)
        to_all = Linear.stack(to_query, self._linear(f"{name}.k"), self._linear(f"{name}.v"))
        query, key, value = layers.split_heads(
            layers.norm_linear(x, self._norm(f"{name}.norm", scale), to_all), 3, self._heads
        )
        position_query = self._op("Add", query, layers.floats((v - u)[:, None] * root))
        key, value = self._with_past(key, f"{name}.k"), self._with_past(value, f"{name}.v")
        mixed = layers.attend(query, key, value, self._position_scores(position_query, name, length))
        return layers.linear(mixed, self._linear(f"{name}.out").scaled(scale))

    def _with_past(self, x: str, name: str) -> str:
        """All the keys or values that attention sees, given those of this input."""
        return x

    def _key_positions(self, length: str) -> tuple[Operand, Operand]:
        """Where those keys begin and end."""
        return [0], length

    def _position_scores(self, query: str, name: str, length: str) -> str:
        """[heads, T, T]. Positions do not depend on the audio, so they are projected here, once, and sliced later."""
        op, most = self._op, self._max_frames
        positions = np.arange(most - 1, -most - 1, -1) if self._model.relative_positions else np.arange(most)
        projected = self._weights[f"{name}.position.weight"] @ sinusoids(positions, self._width).T
        table = self._layers.floats(projected.reshape(self._heads, self._head_width, -1))
        if not self._model.relative_positions:
            return op("MatMul", query, op("Slice", table, *self._key_positions(length), [2]))
        # Score every query against the 2T distances T-1 ... -T. Query i needs T of them, from column T-1-i on.
        # Reading the same memory from offset T-1, in rows one shorter, lines those columns up.
        scores = op("MatMul", query, op("Slice", table, op("Sub", [most], length), op("Add", [most], length), [2]))
        flat = op("Slice", self._layers.reshape(scores, 0, -1), op("Sub", length, [1]), [-1], [-1])
        skewed = op("Reshape", flat, op("Concat", op("Shape", flat, end=-1), length, [-1], axis=0))
        return op("Slice", skewed, [0], length, [-1])  # from [heads, T, 2T - 1]

    def _convolution(self, x: str, name: str, scale: float) -> str:
        op, layers = self._op, self._layers
        up, depthwise = self._linear(f"{name}.up"), self._linear(f"{name}.depthwise")
        x = self._gate(layers.norm_linear(x, self._norm(f"{name}.norm", scale), up))
        size = depthwise.weight.shape[1]
        if self._model.causal:
            # WeNet pads with zeros before `up`, so what the convolution sees there is the gated bias.
            value_bias, gate_bias = np.split(up.bias, 2)
            x = self._pad(x, layers.floats(np.tile(value_bias / (1 + np.exp(-gate_bias)), (size - 1, 1))), name)
        batch_norm = f"{name}.inner_norm.running_mean" in self._weights
        if batch_norm:
            depthwise = self._fold_batch_norm(depthwise, f"{name}.inner_norm")
        # As a 2-D image one row high, because ONNX Runtime's fast depthwise kernels are 2-D.
        image = op("Transpose", self._as_image(x), perm=[0, 3, 1, 2])  # [1, width, 1, T]
        pads = [0, 0 if self._model.causal else size // 2] * 2
        kernel = layers.floats(depthwise.weight[:, None, None])
        image = op("Conv", image, kernel, layers.floats(depthwise.bias), group=self._width, pads=pads)
        x = layers.reshape(op("Transpose", image, perm=[0, 2, 3, 1]), -1, self._width)
        if not batch_norm:
            x = layers.norm(x, self._norm(f"{name}.inner_norm"))
        return layers.swish_linear(x, self._linear(f"{name}.down").scaled(scale))

    def _gate(self, x: str) -> str:
        value, gate = self._layers.graph.ops("Split", 2, x, axis=-1)
        return self._op("Mul", value, self._op("Sigmoid", gate))

    def _pad(self, x: str, padding: Floats, name: str) -> str:
        """What a causal convolution reads: the rows that come before `x`, then `x`."""
        return self._op("Concat", padding, x, axis=0)

    def _fold_batch_norm(self, layer: Linear, name: str) -> Linear:
        norm = self._norm(name)
        gain = norm.gain / np.sqrt(self._weights[f"{name}.running_var"] + NORM_EPSILON)
        bias = (layer.bias - self._weights[f"{name}.running_mean"]) * gain + norm.shift
        return Linear(layer.name, layer.weight * gain[:, None], bias)
