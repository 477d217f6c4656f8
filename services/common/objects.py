"""The object store, and its form as a folder. A key is KIND/OWNER/NAME, and is always made by the server."""

import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import IO

from .cache import Cache
from .problems import storage_full
from .settings import Settings

CHECK_EVERY_BYTES = 16 << 20


def new_key(kind: str, owner: str, name: str) -> str:
    """No key is written twice, so a late or repeated writer can never spoil what the ledger has accepted."""
    return f"{kind}/{owner}/{name}-{secrets.token_hex(6)}"


class Upload:
    """An object being received, as a local file. Unless it is committed, closing it leaves nothing."""

    def __init__(self, store: "Store", path: Path) -> None:
        self.path = path
        self.size = 0
        self._store = store
        self._file: IO[bytes] | None = None

    def write(self, data: bytes) -> None:
        if (self.size + len(data)) // CHECK_EVERY_BYTES > self.size // CHECK_EVERY_BYTES:
            self._store.check_room(len(data))
        self._file = self._file or self.path.open("xb")
        self._file.write(data)
        self._file.flush()
        self.size += len(data)

    def commit(self, key: str, *, durable: bool = True) -> None:
        self.path.touch()
        self._store.take(self.path, key, durable=durable)

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        if self._file:
            self._file.close()


class Store(ABC):
    """Reading a missing object raises FileNotFoundError.

    `durable` objects outlast a power cut. Intermediates need not: a retry makes them again.
    """

    def __init__(self, scratch: Path, settings: Settings) -> None:
        """`scratch` must be this process's alone: what the last one left there is cleared away."""
        self.scratch = scratch
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        self.cache = Cache(scratch, settings.cache_size)
        self._reserve = min(settings.disk_reserve, shutil.disk_usage(scratch).total // 10)

    def check_room(self, size: int) -> None:
        """New uploads leave a reserve free, in which the jobs already accepted can finish."""
        if shutil.disk_usage(self.scratch).free - size < self._reserve:
            raise storage_full()

    def upload(self) -> Upload:
        return Upload(self, self.scratch / secrets.token_hex(12))

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        with closing(self.upload()) as upload:
            upload.write(data)
            upload.commit(key, durable=durable)

    @abstractmethod
    def take(self, path: Path, key: str, *, durable: bool = True) -> None:
        """Store a file in `scratch`, which this may use up."""

    @abstractmethod
    def get(self, key: str) -> bytes: ...

    @abstractmethod
    def open(self, key: str) -> IO[bytes]:
        """For reading a little of a large object. It can seek."""

    @abstractmethod
    def local(self, key: str) -> AbstractContextManager[IO[bytes]]:
        """The whole object as a local file, so that no failure of a network can pass for its end."""

    @abstractmethod
    def delete(self, *keys: str) -> None: ...

    @abstractmethod
    def keys(self, kind: str, owner: str) -> list[str]: ...


class FolderStore(Store):
    def __init__(self, root: Path, settings: Settings) -> None:
        super().__init__(root / "scratch", settings)
        self._root = root

    def take(self, path: Path, key: str, *, durable: bool = True) -> None:
        target = self._path(key)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
        for written in (target, target.parent) if durable else ():
            descriptor = os.open(written, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def get(self, key: str) -> bytes:
        return self._path(key).read_bytes()

    def open(self, key: str) -> IO[bytes]:
        return self._path(key).open("rb")

    @contextmanager
    def local(self, key: str) -> Iterator[IO[bytes]]:
        with self.open(key) as file:
            yield file

    def delete(self, *keys: str) -> None:
        for key in keys:
            self._path(key).unlink(missing_ok=True)

    def keys(self, kind: str, owner: str) -> list[str]:
        prefix = self._path(f"{kind}/{owner}/")
        names = os.listdir(prefix.parent) if prefix.parent.is_dir() else []  # noqa: PTH208 (far quicker than glob)
        return [f"{kind}/{owner}/{name.removeprefix(prefix.name)}" for name in names if name.startswith(prefix.name)]

    def _path(self, key: str) -> Path:
        # An owner's objects lie side by side, not in a folder of their own that a late writer could bring back.
        kind, owner, name = key.split("/")
        return self._root / kind / owner[-3:] / f"{owner}.{name}"
