"""A cluster's models: published to the object store, and brought from there to workers and to Triton."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from voxlane.acoustic.card import FILE_NAME, ModelCard
from voxlane.acoustic.model import AcousticModel

from ..common.catalog import Catalog, ServedModel, describe
from ..common.ledger import models
from ..common.ledger.database import Ledger
from ..common.logs import log
from ..common.loops import Loop
from ..common.problems import outage
from ..common.s3 import S3Store
from ..triton import repository
from ..triton.client import TritonModel, is_light

REFRESH_SECONDS = 10


def publish(ledger: Ledger, objects: S3Store, folders: Mapping[str, Path]) -> list[ServedModel]:
    """Make these the served models. A version is in the ledger only once all its files are in the store."""
    for folder in folders.values():
        repository.check_servable(folder)
    wanted = [describe(name, folder) for name, folder in folders.items()]
    for model in wanted:
        with ledger.read() as tx:
            stored = models.is_stored(tx, model.version)
        for file in () if stored else filter(Path.is_file, Path(model.folder).iterdir()):
            objects.take(file, f"models/{model.version}/{file.name}")
    with ledger.write() as tx:
        models.serve(tx, wanted)
    return wanted


def download(objects: S3Store, version: str, folder: Path, wanted: Callable[[str], bool] = bool) -> Path:
    for key in objects.keys("models", version):
        if wanted(name := key.rpartition("/")[2]):
            with (folder / name).open("wb") as file:
                objects.download(key, file)
    return folder


class PublishedCatalog(Catalog):
    """With a Triton address, a model's encoder and rescoring run there. Without, all of it runs in this process."""

    def __init__(self, ledger: Ledger, objects: S3Store, triton_address: str | None) -> None:
        self._ledger = ledger
        self._objects = objects
        self._triton_address = triton_address
        self.refreshing = Loop(self.refresh, REFRESH_SECONDS, models.MODELS)
        self.refresh()

    def refresh(self) -> None:
        with self._ledger.read() as tx:
            self.served = models.served(tx)

    def card(self, model: ServedModel) -> ModelCard:
        def read(folder: Path) -> ModelCard:
            return ModelCard.read(download(self._objects, model.version, folder, FILE_NAME.__eq__))

        return self._objects.cache.get(("card", model.version), read)

    def load(self, model: ServedModel) -> AcousticModel:
        def open_model(folder: Path) -> AcousticModel:
            if not self._triton_address:
                return AcousticModel(self.folder(model, folder))
            light = download(self._objects, model.version, folder, is_light)
            return TritonModel(light, model.version, self._triton_address)

        loaded = self._objects.cache.get(("model", model.version), open_model)
        if isinstance(loaded, TritonModel) and not loaded.ready():
            raise outage(f"model {model.name} on Triton")
        return loaded

    def folder(self, model: ServedModel, empty: Path) -> Path:
        return download(self._objects, model.version, empty)


class Mirror:
    """Keeps a folder as Triton's model repository."""

    def __init__(self, ledger: Ledger, objects: S3Store, folder: Path, instances: int) -> None:
        self._ledger, self._objects, self._folder, self._instances = ledger, objects, folder, instances

    def step(self) -> None:
        with self._ledger.read() as tx:
            needed = models.needed_versions(tx)
        self._folder.mkdir(parents=True, exist_ok=True)
        for version in sorted(needed):
            if (self._folder / f".{version}").exists():
                continue
            with tempfile.TemporaryDirectory(dir=self._objects.scratch) as empty:
                fetched = download(self._objects, version, Path(empty))
                repository.write_model(fetched, version, self._folder, self._instances)
            (self._folder / f".{version}").touch()  # Triton passes over files
            log.info("model added to the repository", extra={"version": version})
        for mark in self._folder.glob(".????????????"):
            if mark.name[1:] not in needed:
                mark.unlink()
        repository.remove_others(self._folder, needed)
