"""Reading text files in the encodings that people save them in."""

from pathlib import Path

import charset_normalizer

from voxlane.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "big5", "cp1252"]


def read_text(path: Path) -> str:
    """Return the file's text, without a byte-order mark."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    text = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS).best()
    if text is None:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")
    return str(text)
