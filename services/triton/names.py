"""The Triton models that one version of an acoustic model becomes. The repository and the client both go by this."""

import re
from dataclasses import dataclass

from voxlane.acoustic.card import ModelCard

from .padding import BUCKET_FRAMES

# The graphs that Triton runs. The CTC head runs beside the search.
GRAPHS = ("encoder", "left", "right")
NAME = re.compile(rf"voxlane-({'|'.join(GRAPHS)})\d*-(?P<version>.+)")

# On a GPU. The frames bound the memory that a batch needs.
MAX_BATCH, MAX_BATCH_FRAMES = 32, 20000


@dataclass(frozen=True)
class TritonGraph:
    graph: str
    frames: int | None = None  # the one input length that it takes, if it is a batched encoder

    def name(self, version: str) -> str:
        return f"voxlane-{self.graph}{self.frames or ''}-{version}"

    @property
    def max_batch(self) -> int:
        return min(MAX_BATCH, MAX_BATCH_FRAMES // (self.frames or 1))


def is_batched(card: ModelCard) -> bool:
    """Whether requests are padded and run together on a GPU. Otherwise they run apart, on the CPU."""
    return card.precision == "fp16"


def triton_models(card: ModelCard) -> list[TritonGraph]:
    """Triton batches only neighbours in a queue that have one shape, so each padded length gets a queue of its own."""
    lengths = BUCKET_FRAMES if is_batched(card) else [None]
    return [*(TritonGraph("encoder", frames) for frames in lengths), *map(TritonGraph, card.decoders)]
