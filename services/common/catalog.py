"""The named models that a server offers."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from voxlane.acoustic.card import FILE_NAME
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import locate
from voxlane.lm.folder import fingerprint

from .options import check_name
from .problems import Problem


@dataclass(frozen=True)
class ServedModel:
    name: str
    version: str
    language: str
    units: str  # a fingerprint: a language model serves every model that has the same
    folder: str


def _version(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in (FILE_NAME, "encoder.onnx", "ctc.weights"):
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()[:12]


class Catalog:
    """A job pins a model's version and folder, so it still runs as submitted after the name has moved on."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.served: dict[str, ServedModel] = {}
        self._loaded: dict[str, AcousticModel] = {}
        self._lock = threading.Lock()
        for name, source in sources.items():
            check_name(name, "model")
            folder = locate(source, progress=True).resolve()
            model, version = AcousticModel(folder), _version(folder)
            self._loaded[version] = model
            self.served[name] = ServedModel(name, version, model.language, fingerprint(model.units), str(folder))

    def named(self, name: str | None) -> ServedModel:
        if name is not None and name not in self.served:
            raise Problem("unknown_resource", f"no model {name}; this server has {', '.join(self.served)}")
        return self.served[name or next(iter(self.served))]

    def load(self, model: ServedModel) -> AcousticModel:
        with self._lock:
            if model.version not in self._loaded:
                folder = Path(model.folder)
                if not (folder / FILE_NAME).is_file() or _version(folder) != model.version:
                    raise Problem(
                        "resource_unavailable",
                        f"version {model.version} of model {model.name} is gone: serve it again and retry, or resubmit",
                    )
                self._loaded[model.version] = AcousticModel(folder)
            return self._loaded[model.version]
