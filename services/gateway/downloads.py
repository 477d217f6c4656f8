"""Sending a stored file, or the range of it that a player asks for."""

import os
import re
from collections.abc import Iterator
from typing import IO

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

CHUNK_BYTES = 1 << 18


def download(request: Request, file: IO[bytes], name: str) -> Response:
    """It closes `file`. RFC 9110 lets a server answer any Range but a single one with the whole."""
    size = file.seek(0, os.SEEK_END)
    start, end, status = 0, size, 200
    headers = {"Accept-Ranges": "bytes", "Content-Disposition": f'attachment; filename="{name}"'}
    if asked := re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})", request.headers.get("range", "")):
        first, last, tail = asked.groups()
        start, end = (max(0, size - int(tail)), size) if tail else (int(first), min(size, int(last or size) + 1))
        if start >= end:
            file.close()
            return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
        status, headers["Content-Range"] = 206, f"bytes {start}-{end - 1}/{size}"

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(start)
            for at in range(start, end, CHUNK_BYTES):
                yield file.read(min(CHUNK_BYTES, end - at))

    headers["Content-Length"] = str(end - start)
    return StreamingResponse(chunks(), status, headers, "application/octet-stream")
