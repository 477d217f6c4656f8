"""Writing a folder so that it appears whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged_folder(out: Path, *, replace: bool = False) -> Iterator[Path]:
    """An empty folder that takes the place of `out` on success. Its parent is scratch space, gone afterwards.

    Without `replace`, it is an OSError if `out` holds files by then.
    """
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.", suffix=".partial") as scratch:
        (staged := Path(scratch, "new")).mkdir()
        yield staged
        if replace and out.exists():
            out.rename(Path(scratch, "old"))
        staged.rename(out)
