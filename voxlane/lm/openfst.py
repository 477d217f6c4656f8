"""Moving arcs between NumPy and pywrapfst in bulk, through OpenFst's `const` file layout.

pywrapfst's own calls take one arc at a time, which for millions of arcs is slower than compiling the graph.
OpenFst's weights are costs, and ours are log-probabilities, so the sign changes on the way.
"""

import struct
from typing import Any, cast

import numpy as np
import pywrapfst
from numpy.typing import NDArray

from voxlane.errors import ModelError
from voxlane.search.graph import Arcs

# The magic number, the FST and arc types, the version, and no symbol tables or padding.
_SIGNATURE = struct.pack("=ii5si8sii", 2125659606, 5, b"const", 8, b"standard", 2, 0)
_SIZES = struct.Struct("=Qqqq")  # known properties, the start state, the number of states, the number of arcs
_EXPANDED = 1
_STATE = np.dtype([("final", "f4"), ("first", "u4"), ("arcs", "u4"), ("in_epsilons", "u4"), ("out_epsilons", "u4")])
_ARC = np.dtype([("input", "i4"), ("output", "i4"), ("cost", "f4"), ("target", "i4")])


def to_fst(arcs: Arcs, outputs: NDArray[Any], finals: NDArray[Any], start: int) -> pywrapfst.MutableFst:
    """A transducer that reads `arcs.labels` and writes `outputs`. Label 0 is OpenFst's epsilon."""
    states, table = np.zeros(len(finals), _STATE), np.zeros(len(outputs), _ARC)
    states["final"], states["arcs"] = -finals, np.bincount(arcs.sources, minlength=len(finals))
    states["first"] = states["arcs"].cumsum() - states["arcs"]
    table["input"], table["output"], table["cost"], table["target"] = arcs.labels, outputs, -arcs.weights, arcs.targets
    header = _SIGNATURE + _SIZES.pack(_EXPANDED, start, len(states), len(table))
    data = header + states.tobytes() + table[np.argsort(arcs.sources, kind="stable")].tobytes()
    # Copying to a mutable FST also counts the epsilons.
    return cast(pywrapfst.MutableFst, pywrapfst.convert(pywrapfst.Fst.read_from_string(data), "vector"))


def from_fst(fst: pywrapfst.Fst) -> tuple[Arcs, NDArray[np.float32], int]:
    """The arcs with their input labels, the final scores, and the start state."""
    data = pywrapfst.convert(fst, "const").write_to_string()
    if not data.startswith(_SIGNATURE):
        raise ModelError("this version of OpenFst lays out its files in a way that voxlane does not know")
    _, start, state_count, arc_count = _SIZES.unpack_from(data, len(_SIGNATURE))
    states = np.frombuffer(data, _STATE, state_count, len(_SIGNATURE) + _SIZES.size)
    table = np.frombuffer(data, _ARC, arc_count, len(_SIGNATURE) + _SIZES.size + states.nbytes)
    sources = np.repeat(np.arange(state_count, dtype=np.int32), states["arcs"])
    return Arcs.of(sources, table["input"], table["target"], -table["cost"]), -states["final"], start
