"""The named models that a server offers, and their form as local folders."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from voxlane.acoustic.card import FILE_NAME, ModelCard
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import locate
from voxlane.acoustic.units import Units
from voxlane.lm.folder import fingerprint

from .options import check_name
from .problems import Problem


@dataclass(frozen=True)
class ServedModel:
    name: str
    version: str
    language: str
    units: str  # a fingerprint: a language model serves every model that has the same
    folder: str = ""


def version_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in (FILE_NAME, "encoder.onnx", "ctc.weights"):
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()[:12]


def units_of(card: ModelCard) -> Units:
    return Units(tuple(card.symbols), card.blank)


def describe(name: str, folder: Path) -> ServedModel:
    check_name(name, "model")
    card = ModelCard.read(folder)
    return ServedModel(name, version_of(folder), card.language, fingerprint(units_of(card)), str(folder))


class Catalog(ABC):
    """A job pins a model's version, so it still runs as submitted after the name has moved on."""

    served: dict[str, ServedModel]

    def named(self, name: str | None) -> ServedModel:
        if not (served := self.served):
            raise Problem("not_ready", "no model has been published yet")
        if name is not None and name not in served:
            raise Problem("unknown_resource", f"no model {name}; this server has {', '.join(served)}")
        return served[name or next(iter(served))]

    @abstractmethod
    def card(self, model: ServedModel) -> ModelCard: ...

    @abstractmethod
    def load(self, model: ServedModel) -> AcousticModel: ...

    @abstractmethod
    def folder(self, model: ServedModel, empty: Path) -> Path:
        """The model as a whole imported folder, which may be `empty`, filled."""


class LocalCatalog(Catalog):
    def __init__(self, sources: Mapping[str, str]) -> None:
        self._loaded: dict[str, AcousticModel] = {}
        self._lock = threading.Lock()
        self.served = {}
        for name, source in sources.items():
            check_name(name, "model")
            folder = locate(source, progress=True).resolve()
            loaded, self.served[name] = AcousticModel(folder), describe(name, folder)
            self._loaded[self.served[name].version] = loaded

    def card(self, model: ServedModel) -> ModelCard:
        return self.load(model).card

    def load(self, model: ServedModel) -> AcousticModel:
        with self._lock:
            if model.version not in self._loaded:
                folder = Path(model.folder)
                if not (folder / FILE_NAME).is_file() or version_of(folder) != model.version:
                    raise Problem(
                        "resource_unavailable",
                        f"version {model.version} of model {model.name} is gone: serve it again and retry, or resubmit",
                    )
                self._loaded[model.version] = AcousticModel(folder)
            return self._loaded[model.version]

    def folder(self, model: ServedModel, empty: Path) -> Path:
        return self.load(model).folder
