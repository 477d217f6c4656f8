"""The forms in which a caller can hand over a recording."""

import io
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

AudioSource = str | os.PathLike[str] | bytes | IO[bytes]


def source_name(source: AudioSource) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else "audio"


def open_seekable(source: AudioSource, resources: ExitStack) -> IO[bytes]:
    """A file that can be read more than once, as MP4 and a repeated upload both need. A pipe is copied to disk."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    file = resources.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source  # noqa: SIM115
    if file.seekable() and file.tell() == 0:
        return file
    copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy
