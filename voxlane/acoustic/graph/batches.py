"""The encoder for a batch of padded inputs, as a GPU wants them.

`features` [batch, frames, mel bins] and `lengths` [batch, 1] to `states` [batch, T, width] and `state_lengths`.

Most layers treat each row by itself. Padding could reach the real rows in only three ways, each closed here: through
the subsampling, through attention and through the depthwise convolution.
"""

import numpy as np

from voxlane.acoustic.conformer import SubsamplingLayer
from voxlane.acoustic.features import Floats
from voxlane.acoustic.graph.encoder import EncoderBuilder
from voxlane.acoustic.graph.layers import BatchLayers


class BatchEncoderBuilder(EncoderBuilder):
    _layers: BatchLayers

    def _features(self) -> str:
        graph = self._layers.graph
        features = graph.input("features", np.float32, ["batch", "frames", self._model.features.mel_bins])
        self._lengths = graph.input("lengths", np.int64, ["batch", 1])
        return features

    def _save(self, states: str) -> None:
        graph = self._layers.graph
        graph.output("states", states, np.float32, ["batch", "T", self._width])
        graph.output("state_lengths", self._lengths, np.int64, ["batch", 1])
        graph.save()

    def _zeroed(self, x: str, inside: str, new_axes: list[int]) -> str:
        """An input that is alone has zeros past its end."""
        return self._op("Where", self._op("Unsqueeze", inside, new_axes), x, np.array(0, self._layers.dtype))

    def _plain_convolution(self, x: str, layer: SubsamplingLayer, channels: int) -> str:
        op, size = self._op, self._weights[f"{layer.name}.weight"].shape[2]
        # Without padding of its own, a layer makes no real frame from past the end. The features are cleared in any
        # case, because attention gives padding a weight of zero, which would not cancel an overflow.
        if layer.padding or channels == 1:
            x = self._zeroed(x, self._layers.inside(x, self._lengths, axis=2), [1, 3])
        self._lengths = op("Div", op("Add", self._lengths, [2 * layer.padding - size + layer.stride]), [layer.stride])
        return super()._plain_convolution(x, layer, channels)

    def _subsample(self, features: str) -> str:
        x = super()._subsample(features)
        self._inside = self._layers.inside(x, self._lengths)
        self._key_mask = self._layers.key_mask(self._inside)
        return x

    def _position_scores(self, query: str, name: str, length: str) -> str:
        return self._op("Add", super()._position_scores(query, name, length), self._key_mask)

    def _gate(self, x: str) -> str:
        gated = super()._gate(x)
        return gated if self._model.causal else self._zeroed(gated, self._inside, [2])

    def _pad(self, x: str, padding: Floats, name: str) -> str:
        shape = self._op("Concat", self._op("Shape", x, end=1), padding.shape, axis=0)
        return self._op("Concat", self._op("Expand", padding, shape), x, axis=1)
