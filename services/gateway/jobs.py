"""The routes of single jobs."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from voxlane.audio import known_suffix
from voxlane.text.formats import render
from voxlane.transcript import Transcript

from ..chores import erasure
from ..common.ledger import jobs, queues
from ..common.ledger.database import Record, Transaction
from ..common.ledger.states import UNFINISHED, State
from ..common.platform import Platform
from ..common.problems import Problem
from . import submission, views
from .auth import Manager, Reader, Submitter, ThePlatform
from .downloads import download
from .forms import documented, is_json, read_body
from .submission import Batch, JobRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

Format = Literal["json", "text", "srt", "vtt"]
MEDIA_TYPES = {"json": "application/json", "text": "text/plain", "srt": "text/plain", "vtt": "text/vtt"}
LABEL_PREFIX = "metadata."
MAX_WAIT_SECONDS = 300
LOOK_EVERY_SECONDS = 10


class JobPage(BaseModel):
    jobs: list[views.Job]
    next_cursor: str | None


class Erased(BaseModel):
    erased: int


@router.post("", status_code=202, openapi_extra=documented(JobRequest, as_json=True))
async def submit_job(
    request: Request,
    response: Response,
    platform: ThePlatform,
    business: Submitter,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> views.Job:
    """Queue a recording. Once this answers, the job is on disk and will be finished."""
    if request.query_params:
        raise Problem("invalid_request", "options go in the body, not in the query string")
    if not is_json(request):
        await run_in_threadpool(submission.check_open, platform, business, idempotency_key)
    async with read_body(request, platform, platform.settings.max_upload, bare_file=False) as body:
        parse = partial(body.parse, JobRequest, lists=submission.LISTS, objects=submission.OBJECTS)
        job = await submission.intake(platform).accept(business, parse, body, idempotency_key)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return views.Job(**views.summary(job))


@router.get("")
def list_jobs(
    request: Request,
    platform: ThePlatform,
    business: Reader,
    state: State | None = None,
    batch: Batch | None = None,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> JobPage:
    """Newest first. Add `metadata.NAME=VALUE` to filter by metadata."""
    labelled, before = _labels(request, ("state", "batch", "cursor", "limit")), int(cursor) if cursor else None
    with platform.ledger.read() as tx:
        found = jobs.search(
            tx, business.id, limit=limit + 1, state=state, batch=batch, labelled=labelled, before=before
        )
    page = [views.Job(**views.summary(job)) for job in found[:limit]]
    return JobPage(jobs=page, next_cursor=str(found[limit - 1].seq) if len(found) > limit else None)


@router.delete("")
def erase_jobs(request: Request, platform: ThePlatform, business: Manager, batch: Batch | None = None) -> Erased:
    """Erase every job that matches `batch` and each `metadata.NAME=VALUE`. One filter at least is needed."""
    labelled = _labels(request, ("batch",))
    if not (labelled or batch):
        raise Problem("invalid_request", "say which jobs to erase, with batch or metadata.NAME=VALUE")

    def matching(tx: Transaction) -> Sequence[Record]:
        return jobs.search(tx, business.id, limit=erasure.BATCH, batch=batch, labelled=labelled)

    return Erased(erased=erasure.erase(platform, business.id, matching))


@router.get("/{job_id}")
async def get_job(
    platform: ThePlatform, business: Reader, job_id: str, wait: Annotated[float, Query(ge=0, le=86400)] = 0
) -> views.JobDetail:
    """With `wait`, answers when the job has finished, or after that many seconds (300 at most)."""
    return await wait_for(platform, business, job_id, min(wait, MAX_WAIT_SECONDS))


@router.get(
    "/{job_id}/transcript", responses={200: {"model": Transcript, "content": {"text/plain": {}, "text/vtt": {}}}}
)
def get_transcript(platform: ThePlatform, business: Reader, job_id: str, format: Format = "json") -> Response:
    stored = stored_transcript(platform, business, job_id)
    content = stored if format == "json" else render(Transcript.from_json(stored), format)
    return Response(content, media_type=MEDIA_TYPES[format])


@router.get("/{job_id}/audio", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
def get_audio(request: Request, platform: ThePlatform, business: Manager, job_id: str) -> Response:
    """The recording as it was sent. It is not redacted, so it takes the scope `manage`."""
    with platform.ledger.read() as tx:
        job = jobs.get(tx, business.id, job_id)
    if not job.audio_key:
        why = "a stream's audio is stored when it ends" if job.live else "the job's audio_url has not been fetched"
        raise Problem("wrong_state", why)
    name = job.id + known_suffix(job.filename or "")
    return download(request, platform.objects.open(job.audio_key), name)


@router.post("/{job_id}/{action}")
def move_job(platform: ThePlatform, business: Manager, job_id: str, action: queues.Action) -> views.JobDetail:
    """Pausing a running job frees its lane and keeps its finished parts. `retry` replays a failed or cancelled one."""
    with platform.ledger.write() as tx:
        queues.act(tx, jobs.get(tx, business.id, job_id), action)
        return views.detail(tx, business, jobs.get(tx, business.id, job_id))


@router.delete("/{job_id}", status_code=204)
def erase_job(platform: ThePlatform, business: Manager, job_id: str) -> None:
    """Erase the audio, the text and all intermediates, also while the job runs."""
    if not erasure.erase(
        platform,
        business.id,
        lambda tx: [job for job in [jobs.find(tx, job_id)] if job and job.business_id == business.id],
    ):
        raise Problem("not_found", "no such job")


async def wait_for(platform: Platform, business: Record, job_id: str, seconds: float) -> views.JobDetail:
    def look() -> views.JobDetail:
        with platform.ledger.read() as tx:
            return views.detail(tx, business, jobs.get(tx, business.id, job_id))

    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    deadline = loop.time() + seconds
    with platform.ledger.listen(job_id, lambda: loop.call_soon_threadsafe(changed.set)):
        while (job := await run_in_threadpool(look)).state in UNFINISHED and loop.time() < deadline:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(LOOK_EVERY_SECONDS, deadline - loop.time()))
            changed.clear()
    return job


def stored_transcript(platform: Platform, business: Record, job_id: str) -> bytes:
    with platform.ledger.read() as tx:
        job = jobs.get(tx, business.id, job_id)
    if not job.transcript_key:
        raise Problem("wrong_state", f"the job is {job.state}, and has no transcript")
    try:
        return platform.objects.get(job.transcript_key)
    except FileNotFoundError:
        raise Problem("not_found", "the job has just been erased") from None


def _labels(request: Request, known: Sequence[str]) -> dict[str, str]:
    """An unknown or repeated filter is refused: to pass it over would match, and perhaps erase, other jobs."""
    query = request.query_params
    if len(query.multi_items()) > len(query) or len(query) > 16:
        raise Problem("invalid_request", "give each filter once, and at most 16")
    if unknown := [name for name in query if name not in known and not name.startswith(LABEL_PREFIX)]:
        raise Problem(
            "invalid_request", f"unknown filter {unknown[0][:64]}; metadata is matched as metadata.NAME=VALUE"
        )
    return {name.removeprefix(LABEL_PREFIX): value for name, value in query.items() if name not in known}
