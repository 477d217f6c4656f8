"""Padding requests to a few shapes, so that a GPU can run them together. A request's shape depends on it alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.model import MASKED
from voxlane.errors import AudioError

Tensors = Mapping[str, NDArray[Any]]

# Feature frames, of 10 ms. The last is the longest input of any model.
BUCKET_FRAMES = (250, 500, 1200, 2000, 4000)
# Rescoring is cheap, so its smallest shape is large enough for most requests. Past it, sizes double.
LEAST_STATES, LEAST_NODES, LEAST_PICKS = 256, 128, 1024


def pad_features(features: NDArray[Any]) -> Tensors:
    frames = next((size for size in BUCKET_FRAMES if size >= len(features)), None)
    if frames is None:
        raise AudioError(f"the encoder takes at most {BUCKET_FRAMES[-1]} frames at a time")
    return {"features": _padded(features, frames), "lengths": np.array([len(features)], np.int64)}


def pad_tree(inputs: Tensors) -> Tensors:
    """The inputs of an attention decoder. Added nodes are seen by no other, and added picks are to be dropped."""
    nodes = _doubled(LEAST_NODES, len(inputs["units"]))
    return {
        "states": _padded(inputs["states"], _doubled(LEAST_STATES, len(inputs["states"]))),
        "lengths": np.array([len(inputs["states"])], np.int64),
        "units": _padded(inputs["units"], nodes),
        "positions": _padded(inputs["positions"], nodes),
        "mask": np.pad(inputs["mask"], (0, nodes - len(inputs["mask"])), constant_values=MASKED),
        "picks": _padded(inputs["picks"], _doubled(LEAST_PICKS, len(inputs["picks"]))),
    }


def _doubled(size: int, needed: int) -> int:
    while size < needed:
        size *= 2
    return size


def _padded(array: NDArray[Any], rows: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])
