"""Printing around a progress bar."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(files: int) -> "tqdm[NoReturn]":
    """Counts fractions of files, so that it moves during one long recording too. Shown only on a terminal."""
    layout = "{percentage:3.0f}%|{bar}| {n:.1f}/{total} files, {elapsed}<{remaining}"
    return tqdm(total=files, bar_format=layout, leave=False, disable=None)


def to_bytes(text: str) -> bytes:
    """UTF-8 whatever the locale. The escapes are for file names that are not valid in it."""
    return text.encode("utf-8", "backslashreplace")


def print_result(text: str) -> None:
    with tqdm.external_write_mode():
        sys.stdout.buffer.write(to_bytes(text))
        sys.stdout.buffer.flush()


def print_message(message: str) -> None:
    tqdm.write(message, sys.stderr)
