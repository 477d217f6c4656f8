"""The console's files, and the two routes that exist for its sake."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import av
import numpy as np
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from voxlane.audio import MAX_HOURS, Recording, Samples
from voxlane.errors import AudioError, InputError
from voxlane.search.patterns import checked_phrases
from voxlane.search.phrases import read_phrases

from ..common.ledger import jobs
from ..common.options import WeightedPhrase
from ..common.problems import Problem
from .auth import Manager, Submitter, ThePlatform
from .forms import FIELD_BYTES, read_body

router = APIRouter(tags=["console"])

# Stated, because a system's own table of types may not know JavaScript, and browsers then refuse a module.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
FILES = {path.name: path for path in (Path(__file__).parents[1] / "console").iterdir() if path.suffix in MEDIA_TYPES}
# Trusted Types with no policy: the browser itself refuses to parse any string as markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; media-src blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}

EXCERPT_RATE = 16000
MAX_EXCERPT_SECONDS = 300
_decoding = CapacityLimiter(2)  # listeners wait their turn, and leave the gateway's threads to the API


@router.get("/console", include_in_schema=False)
def get_page() -> FileResponse:
    return get_file("index.html")


@router.get("/console/{name}", include_in_schema=False)
def get_file(name: str) -> FileResponse:
    if name not in FILES:
        raise Problem("not_found", "no such file")
    return FileResponse(FILES[name], media_type=MEDIA_TYPES[FILES[name].suffix], headers=HEADERS)


@router.get("/v1/jobs/{job_id}/excerpt", response_class=Response, responses={200: {"content": {"audio/flac": {}}}})
async def get_excerpt(
    platform: ThePlatform,
    business: Manager,
    job_id: str,
    start: Annotated[float, Query(ge=0, le=MAX_HOURS * 3600)] = 0,
    seconds: Annotated[float, Query(ge=0.01, le=MAX_EXCERPT_SECONDS)] = MAX_EXCERPT_SECONDS,
) -> Response:
    """A stretch of the recording as 16 kHz FLAC, whatever its format. Not redacted, so it takes the scope `manage`."""

    def cut() -> bytes:
        with platform.ledger.read() as tx:
            job = jobs.get(tx, business.id, job_id)
        if not job.audio_key:
            raise Problem("wrong_state", "the job has no stored recording")
        try:
            with platform.objects.open(job.audio_key) as file:  # noqa: SIM117
                with Recording(file, EXCERPT_RATE, name=job.filename or "audio") as recording:
                    return _flac(recording.excerpt(start, seconds))
        except FileNotFoundError:
            raise Problem("not_found", "the job has just been erased") from None
        except AudioError as error:
            raise Problem("bad_audio", str(error)) from None

    flac = await to_thread.run_sync(cut, limiter=_decoding)
    return Response(flac, media_type="audio/flac", headers={"Cache-Control": "no-store"})


def _flac(pieces: Iterator[Samples]) -> bytes:
    first = next(pieces, None)
    if first is None:
        raise Problem("invalid_request", "start: the recording ends before that")
    file, layout = io.BytesIO(), f"{len(first)}c"
    with av.open(file, "w", "flac") as output:
        stream = output.add_stream("flac", EXCERPT_RATE, layout=layout)
        for piece in chain([first], pieces):
            interleaved = (piece.T.clip(-1, 1) * 32767).astype(np.int16).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "s16", layout)
            frame.sample_rate = EXCERPT_RATE
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


@router.post(
    "/v1/read-hotwords",
    openapi_extra={"requestBody": {"content": {"text/csv": {"schema": {"type": "string", "format": "binary"}}}}},
)
async def read_hotwords(request: Request, platform: ThePlatform, business: Submitter) -> list[WeightedPhrase]:
    """The phrases of a list file, as publishing would read them, to try as a job's `hotwords`. Nothing is stored."""

    def read(path: Path) -> list[WeightedPhrase]:
        try:
            phrases = checked_phrases(read_phrases(path), "hotword")
        except InputError as error:
            raise Problem("invalid_request", str(error).replace(str(path), "the file")) from None
        return [WeightedPhrase(phrase=phrase.text, weight=phrase.weight) for phrase in phrases]

    async with read_body(request, platform, FIELD_BYTES, bare_file=True) as body:
        if not body.has_file:
            raise Problem("invalid_request", "send a list file, as the body or as `file`")
        return await run_in_threadpool(read, body.upload.path)
