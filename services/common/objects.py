"""The object store, as a folder. A key is KIND/OWNER/NAME, and is always made by the server."""

import os
import secrets
import shutil
from pathlib import Path
from typing import IO

from .problems import storage_full

CHECK_EVERY_BYTES = 16 << 20


def new_key(kind: str, owner: str, name: str) -> str:
    """No key is written twice, so a late or repeated writer can never spoil what the ledger has accepted."""
    return f"{kind}/{owner}/{name}-{secrets.token_hex(6)}"


class Upload:
    """An object being received. Unless it is committed, closing it leaves nothing."""

    def __init__(self, store: "FolderStore", path: Path) -> None:
        self.path = path
        self.size = 0
        self._store = store
        self._file = path.open("xb")

    def write(self, data: bytes) -> None:
        if (self.size + len(data)) // CHECK_EVERY_BYTES > self.size // CHECK_EVERY_BYTES:
            self._store.check_room(len(data))
        self._file.write(data)
        self._file.flush()
        self.size += len(data)

    def commit(self, key: str, *, durable: bool = True) -> None:
        """`durable` objects outlast a power cut. Intermediates need not: a retry makes them again."""
        target = self._store.path(key)
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path.replace(target)
        if durable:
            os.fsync(self._file.fileno())
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        self._file.close()


class FolderStore:
    def __init__(self, root: Path, reserve_bytes: int) -> None:
        """Only one process may have a folder open: this clears away the uploads that the last one left unfinished."""
        self._root = root
        self.scratch = root / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)
        self._reserve = min(reserve_bytes, shutil.disk_usage(root).total // 10)

    def path(self, key: str) -> Path:
        # An owner's objects lie side by side, not in a folder of their own that a late writer could bring back.
        kind, owner, name = key.split("/")
        return self._root / kind / owner[-3:] / f"{owner}.{name}"

    def check_room(self, size: int) -> None:
        """New uploads leave a reserve free, in which the jobs already accepted can finish."""
        if shutil.disk_usage(self._root).free - size < self._reserve:
            raise storage_full()

    def upload(self) -> Upload:
        return Upload(self, self.scratch / secrets.token_hex(12))

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        upload = self.upload()
        try:
            upload.write(data)
            upload.commit(key, durable=durable)
        finally:
            upload.close()

    def open(self, key: str) -> IO[bytes]:
        return self.path(key).open("rb")

    def get(self, key: str) -> bytes:
        return self.path(key).read_bytes()

    def delete(self, *keys: str) -> None:
        for key in keys:
            self.path(key).unlink(missing_ok=True)

    def keys(self, kind: str, owner: str) -> list[str]:
        prefix = self.path(f"{kind}/{owner}/")
        names = os.listdir(prefix.parent) if prefix.parent.is_dir() else []  # noqa: PTH208 (far quicker than glob)
        return [f"{kind}/{owner}/{name.removeprefix(prefix.name)}" for name in names if name.startswith(prefix.name)]
