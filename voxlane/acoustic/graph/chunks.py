"""The encoder of a model that streams: it can also carry on from where an earlier input ended.

The past comes in through optional inputs, and goes out, brought up to date, under the same names after `next.`:

    block.N.attention.{k,v}  [heads, past, head width]   keys and values of the frames that are still in view
    block.N.conv             [kernel - 1, width]         the last rows that the causal convolution read

`first_position` is the place of the oldest of those keys in the utterance. Left out, they all describe the start of
an utterance, and the graph is the offline encoder. So one session, with one copy of the weights, serves both.
"""

from collections.abc import Callable, Sequence

import numpy as np

from voxlane.acoustic.features import Floats
from voxlane.acoustic.graph.encoder import EncoderBuilder
from voxlane.acoustic.graph.writer import Operand
from voxlane.acoustic.stream import NEXT, RECEPTIVE_FRAMES


class ChunkEncoderBuilder(EncoderBuilder):
    def build(self, on_block: Callable[[], object]) -> None:
        self._caches: list[tuple[str, str, Sequence[int | str]]] = []
        self._positions: tuple[Operand, Operand] | None = None
        super().build(on_block)

    def _with_past(self, x: str, name: str) -> str:
        nothing = np.zeros((self._heads, 0, self._head_width), self._layers.dtype)
        past = self._layers.graph.optional_input(name, nothing, [self._heads, "past", self._head_width])
        joined = self._op("Concat", past, x, axis=1)
        self._caches.append((name, joined, [self._heads, "keys", self._head_width]))
        return joined

    def _key_positions(self, length: str) -> tuple[Operand, Operand]:
        if self._positions is None:  # the same in every block
            first = self._layers.graph.optional_input("first_position", np.zeros(1, np.int64), [1])
            _, keys, _ = self._caches[0]
            self._positions = first, self._op("Add", first, self._op("Shape", keys, start=1, end=2))
        return self._positions

    def _pad(self, x: str, padding: Floats, name: str) -> str:
        joined = self._op("Concat", self._layers.graph.optional_input(name, padding, padding.shape), x, axis=0)
        tail = self._op("Slice", joined, self._op("Shape", x, end=1), self._op("Shape", joined, end=1), [0])
        self._caches.append((name, tail, padding.shape))
        return joined

    def _save(self, states: str) -> None:
        graph = self._layers.graph
        graph.output("states", states, np.float32, ["T", self._width])
        for name, value, shape in self._caches:
            graph.expose(NEXT + name, value, self._layers.dtype, shape)
        receptive = 1
        for layer in reversed(self._model.subsampling):
            receptive = (receptive - 1) * layer.stride + self._weights[f"{layer.name}.weight"].shape[2]
        graph.save({RECEPTIVE_FRAMES: str(receptive)})
