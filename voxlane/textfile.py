"""Reading text files in the encodings that people save them in."""

import gzip
import zlib
from pathlib import Path

import chardet

from voxlane.errors import InputError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252"]
MAX_BYTES = 512 << 20


def read_text(path: Path, *, if_too_large: str = "split it") -> str:
    """Return the file's text, without a byte-order mark. A name that ends in .gz is unpacked."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: more than {MAX_BYTES >> 20} MB of text; {if_too_large}")
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, no_match_encoding="gb18030")
    if found["encoding"] is None:
        raise InputError(f"{path}: not a text file; save it as plain text or CSV")
    try:
        return data.decode(found["encoding"]).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: damaged, or not all in one known encoding; save it as UTF-8") from error
