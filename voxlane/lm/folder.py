"""A built language model, and its folder: lm.json, and the graph's arrays as .npy files that are mapped, not read."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import numpy as np

from voxlane.acoustic.units import Units
from voxlane.errors import ModelError
from voxlane.search.graph import Graph
from voxlane.search.weights import Weights

FORMAT_VERSION = 1
CARD = "lm.json"
_ARRAYS = {"offsets": "<i4", "labels": "<i4", "targets": "<i4", "weights": "<f4", "finals": "<f4"}
FILES = frozenset([CARD, *(f"{name}.npy" for name in _ARRAYS)])


def fingerprint(units: Units) -> str:
    return hashlib.sha256("\n".join([str(units.blank), *units.symbols]).encode()).hexdigest()


@dataclass(frozen=True, slots=True, eq=False)
class LanguageModel:
    graph: Graph
    weights: Weights
    slots: tuple[str, ...]  # without the $, in the order of their labels
    units: str  # the fingerprint of the units that it was built for
    over: str  # "units" or "words"
    ngrams: tuple[int, ...]  # how many of each order

    def write(self, folder: Path) -> None:
        """Write the files into an empty folder."""
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self.graph, name))
        card = {
            "version": FORMAT_VERSION,
            "over": self.over,
            "ngrams": self.ngrams,
            "slots": self.slots,
            "weights": asdict(self.weights),
            "units": self.units,
            "start": self.graph.start,
            "unknown_word": self.graph.unknown_word,
        }
        (folder / CARD).write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def open(cls, folder: str | Path, units: Units) -> LanguageModel:
        """Map a folder into memory, which processes then share. It must have been built for `units`."""
        folder = Path(folder)
        if not (folder / CARD).is_file():
            raise ModelError(f"{folder}: not a language model folder; make one with `voxlane lm build`")
        try:
            model = cls._read(folder)
        except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
            raise ModelError(f"{folder}: the language model is damaged ({error}); build it again") from error
        if model.units != fingerprint(units):
            raise ModelError(f"{folder}: built for another model's units; build it again with this --model")
        return model

    @classmethod
    def _read(cls, folder: Path) -> LanguageModel:
        card = json.loads((folder / CARD).read_bytes())
        if card["version"] != FORMAT_VERSION:
            raise ModelError(f"{folder}: has format {card['version']}, not {FORMAT_VERSION}; build it again")
        arrays = {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _ARRAYS}
        graph = Graph(**arrays, start=int(card["start"]), unknown_word=int(card["unknown_word"]))
        # The search checks no bounds, so files from two builds must not meet.
        states = len(graph.finals)
        if not (
            all(arrays[name].dtype == dtype and arrays[name].ndim == 1 for name, dtype in _ARRAYS.items())
            and len(graph.offsets) == states + 1
            and len(graph.labels) == len(graph.targets) == len(graph.weights) == graph.offsets[-1]
            and 0 <= graph.start < states
        ):
            raise ValueError("its files do not belong together")
        weights = Weights(**card["weights"])
        if not all(map(math.isfinite, astuple(weights))) or weights.lm < 0:
            raise ValueError("its weights are out of range")
        return cls(graph, weights, tuple(card["slots"]), card["units"], card["over"], tuple(card["ngrams"]))
