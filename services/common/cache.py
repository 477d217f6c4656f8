"""Models and language models, unpacked from the object store and kept open for the next job that pins them."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached

Value = TypeVar("Value")

LEAST_BYTES = 16 << 20  # what an entry counts for, however small its files


class Cache:
    """Past `size` bytes of files, it drops what was used longest ago."""

    def __init__(self, folder: Path, size: int) -> None:
        self._folder = folder
        entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(size, lambda entry: min(entry[1], size))
        self._get = cached(entries, key=lambda key, *_: key, condition=threading.Condition())(self._fill)

    def get(self, key: Hashable, make: Callable[[Path], Value], *, keep_files: bool = True) -> Value:
        """`make` is given an empty folder, which lasts as long as its result.

        Files that the result has mapped into memory need not be kept, and so cannot outlast an erasure or a kill.
        """
        value: Value = self._get(key, make, keep_files)[0]
        return value

    def _fill(self, _: Hashable, make: Callable[[Path], Any], keep_files: bool) -> tuple[Any, int]:
        folder, kept = Path(tempfile.mkdtemp(dir=self._folder)), None
        try:
            value = make(folder)
            if keep_files:
                kept = weakref.finalize(value, shutil.rmtree, folder, ignore_errors=True)
            return value, max(LEAST_BYTES, sum(file.stat().st_size for file in folder.rglob("*")))
        finally:
            if not kept:
                shutil.rmtree(folder)
