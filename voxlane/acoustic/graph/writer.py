"""Writing an ONNX file node by node."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

OPSET = 17
IR_VERSION = 8
# Smaller tensors stay in the graph file, where shape inference can see them.
EXTERNAL_BYTES = 1024
# ONNX Runtime maps each tensor from the weights file; vector loads want it aligned.
ALIGNMENT = 64

Operand = str | NDArray[Any] | Sequence[int]


class WeightsFile:
    """Holds each tensor once, however many graphs use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[bytes, int] = {}
        path.write_bytes(b"")

    def add(self, array: NDArray[Any]) -> dict[str, object]:
        """Returns where the tensor lies, in ONNX's terms."""
        data = np.ascontiguousarray(array).data
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets:
            with self._path.open("ab") as file:
                file.write(bytes(-file.tell() % ALIGNMENT))
                self._offsets[digest] = file.tell()
                file.write(data)
        return {"location": self._path.name, "offset": self._offsets[digest], "length": array.nbytes}


class GraphWriter:
    """Large constants go to `NAME.weights` as soon as they are added, so a model never has to fit in memory."""

    def __init__(self, path: Path, weights: WeightsFile | None = None) -> None:
        self._path = path
        self.weights = weights or WeightsFile(path.with_suffix(".weights"))
        self._graph = helper.make_graph([], path.stem, [], [])

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> str:
        self._graph.input.append(_describe(name, dtype, shape))
        return name

    def optional_input(self, name: str, default: NDArray[Any], shape: Sequence[int | str]) -> str:
        self._graph.initializer.append(numpy_helper.from_array(default, name))
        return self.input(name, default.dtype, shape)

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Sequence[int | str]) -> None:
        self._graph.node.append(helper.make_node("Identity", [self.cast(value, dtype)], [name]))
        self._graph.output.append(_describe(name, dtype, shape))

    def expose(self, name: str, value: str, dtype: DTypeLike, shape: Sequence[int | str]) -> None:
        """Rename a value that other nodes read, and make it an output. `output` would copy it at every run."""
        for node in self._graph.node:
            for names in (node.input, node.output):
                names[:] = [name if one == value else one for one in names]
        self._graph.output.append(_describe(name, dtype, shape))

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node and return its output. Arrays become constants; lists of integers become int64 constants."""
        return self.ops(kind, 1, *operands, **attributes)[0]

    def ops(self, kind: str, outputs: int, *operands: Operand, **attributes: Any) -> list[str]:
        """Add a node with several outputs. A kind with a dot in it names its domain."""
        domain, _, kind = kind.rpartition(".")
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        names = [f"{kind}_{len(self._graph.node)}_{index}" for index in range(outputs)]
        self._graph.node.append(helper.make_node(kind, inputs, names, names[0], domain=domain, **attributes))
        return names

    def save(self, metadata: Mapping[str, str] | None = None) -> None:
        domains = {node.domain for node in self._graph.node} | {""}
        opsets = [helper.make_opsetid(domain, 1 if domain else OPSET) for domain in sorted(domains)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION)
        helper.set_model_props(model, dict(metadata or {}))
        onnx.save(model, self._path)

    def _constant(self, value: NDArray[Any] | Sequence[int]) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.int64)
        name = f"constant_{len(self._graph.initializer)}"
        if array.nbytes < EXTERNAL_BYTES:
            self._graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        tensor = self._graph.initializer.add(name=name, dims=array.shape, data_location=onnx.TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        for key, entry in self.weights.add(array).items():
            tensor.external_data.add(key=key, value=str(entry))
        return name


def _describe(name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
