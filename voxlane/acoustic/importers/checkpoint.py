"""Reads the tensors of a `torch.save` file without torch, and without running anything that the file asks for."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from voxlane.errors import ModelError

STORAGE_TYPES = {
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "DoubleStorage": np.float64,
    "LongStorage": np.int64,
}


def _tensor(
    storage: NDArray[Any], offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: object
) -> NDArray[Any]:
    # Unlike as_strided, this constructor checks that the view stays inside the buffer.
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage.view(np.uint8), offset * size, [step * size for step in strides])


class _TensorUnpickler(pickle.Unpickler):
    """The archive holds FOLDER/data.pkl, in which each tensor's storage is a reference to FOLDER/data/KEY."""

    archive: zipfile.ZipFile
    folder: str

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _tensor(*arguments)  # a fresh object, since a pickle can set attributes
            case "torch", _ if name in STORAGE_TYPES:
                return np.dtype(STORAGE_TYPES[name])
        raise pickle.UnpicklingError(f"it holds {module}.{name}, and only tensors are loaded")

    def persistent_load(self, reference: Any) -> NDArray[Any]:
        _, dtype, key, _device, _count = reference
        return np.frombuffer(self.archive.read(f"{self.folder}/data/{key}"), dtype)


def read_checkpoint(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            folder = archive.namelist()[0].split("/")[0]
            with archive.open(f"{folder}/data.pkl") as file:
                unpickler = _TensorUnpickler(file)
                unpickler.archive, unpickler.folder = archive, folder
                tensors = unpickler.load()
    except (OSError, EOFError, zipfile.BadZipFile, pickle.UnpicklingError, LookupError, ValueError, TypeError) as error:
        raise ModelError(f"{path}: not a state dict saved by torch 1.6 or later ({error})") from error
    if not isinstance(tensors, dict) or not all(isinstance(tensor, np.ndarray) for tensor in tensors.values()):
        raise ModelError(f"{path}: expected a flat state dict of tensors, as WeNet's training saves")
    return tensors
