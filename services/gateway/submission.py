"""Accepting a job: checking the request, pinning what it names, and storing it for good."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Annotated, Any

from fastapi.concurrency import run_in_threadpool
from pydantic import Field, StringConstraints

from ..common import outbound
from ..common.ledger import chores, jobs, resources
from ..common.ledger.database import Record, Transaction
from ..common.logs import log
from ..common.objects import new_key
from ..common.options import Inline, Options, settle
from ..common.platform import Platform
from ..common.problems import Problem
from ..vad.fetch import s3_location
from .batches import Batches
from .forms import Body

Url = Annotated[str, StringConstraints(min_length=1, max_length=8192)]
Batch = Annotated[str, StringConstraints(min_length=1, max_length=200)]
LabelName = Annotated[str, StringConstraints(min_length=1, max_length=64)]
LabelValue = (
    Annotated[str, StringConstraints(max_length=1024)] | bool | int | Annotated[float, Field(allow_inf_nan=False)]
)

LISTS = ("hotwords", "hotword_lists")
OBJECTS = ("slots", "metadata")


class Recognition(Options, Inline):
    """What jobs and live streams can both ask for."""


class JobRequest(Recognition):
    audio_url: Url | None = Field(None, description="https://… or s3://…, instead of a file.")
    priority: int = Field(0, ge=-1000, le=1000, description="Higher goes first, within the business.")
    batch: Batch | None = None
    callback_url: Url | None = None
    metadata: dict[LabelName, LabelValue] = Field(default_factory=dict, max_length=32)


def check_open(platform: Platform, business: Record, idempotency_key: str | None) -> None:
    """Refuse a full backlog before the upload is read. A repeat of an accepted request is still answered."""
    with platform.ledger.read() as tx:
        if not jobs.with_keys(tx, business.id, [idempotency_key]):
            jobs.check_backlog(tx, business)


@dataclass(frozen=True)
class Draft:
    """A job whose objects are stored, and which is still to be recorded."""

    business: Record
    request: JobRequest
    row: dict[str, Any]
    sweep: int | None  # the chore that removes the objects, should the process die now


class Intake:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._batches: Batches[int, Draft, Record] = Batches(self._record)

    async def accept(self, business: Record, parse: Callable[[], JobRequest], body: Body, key: str | None) -> Record:
        """The new job, or the one that was accepted earlier under the idempotency `key`."""
        draft = await run_in_threadpool(lambda: self._draft(business, parse(), body, key))
        try:
            job = await self._batches(business.id, draft)
        except Problem as problem:
            if not problem.passing:  # otherwise it may have been recorded after all, and only the sweep can tell
                await self._discard(draft)
            raise
        if job.id != draft.row["id"]:
            await self._discard(draft)
        log.info("job accepted", extra={"job_id": job.id, "business": business.name})
        return job

    def _draft(self, business: Record, request: JobRequest, body: Body, key: str | None) -> Draft:
        platform, job_id, sweep = self._platform, jobs.new_id(), None
        _check_sources(platform, business, request, body)
        fingerprint = hashlib.sha256(body.digest.digest() + request.model_dump_json().encode()).hexdigest()
        row: dict[str, Any] = request.model_dump(include={"audio_url", "priority", "batch", "callback_url"})
        row |= {"id": job_id, "labels": request.metadata, "filename": body.filename or _last_name(request.audio_url)}
        row |= {"idempotency_key": key, "fingerprint": fingerprint, "audio_key": None}
        if body.has_file or request.hotwords or request.slots:
            with platform.ledger.write() as tx:
                sweep = chores.add(tx, "sweep", f"jobs/{job_id}", business.id, jobs.LATE_SWEEP_SECONDS)
        if body.has_file:
            row["audio_key"] = new_key("jobs", job_id, "audio")
            body.upload.commit(row["audio_key"])
        return Draft(business, request, row | {"inline_key": store_inline(platform, job_id, request)}, sweep)

    def _record(self, business_id: int, drafts: Sequence[Draft]) -> list[Record]:
        with self._platform.ledger.write() as tx:
            tx.lock_business(business_id, shared=True)
            earlier = jobs.with_keys(tx, business_id, (draft.row["idempotency_key"] for draft in drafts))
            ids, rows, pins = [], [], dict[object, dict[str, Any]]()
            for draft in drafts:
                job, request = earlier.get(draft.row["idempotency_key"]), draft.request
                if job and job.fingerprint != draft.row["fingerprint"]:
                    detail = f"this Idempotency-Key was used for a different request, {job.id}"
                    raise Problem("idempotency_conflict", detail)
                ids.append(job.id if job else draft.row["id"])
                if job:
                    continue
                asked = (request.model_dump_json(include=set(Options.model_fields)), *request.slots)
                pins[asked] = pins.get(asked) or pin(tx, self._platform, drafts[-1].business, request)
                rows.append(draft.row | pins[asked])
                if draft.sweep:
                    chores.remove(tx, draft.sweep)
            added = jobs.add(tx, drafts[-1].business, *rows) if rows else ()
        by_id = {job.id: job for job in (*earlier.values(), *added)}
        return [by_id[job_id] for job_id in ids]

    async def _discard(self, draft: Draft) -> None:
        if keys := list(filter(None, (draft.row["audio_key"], draft.row["inline_key"]))):
            await run_in_threadpool(self._platform.objects.delete, *keys)


@cache
def intake(platform: Platform) -> Intake:
    return Intake(platform)


def store_inline(platform: Platform, job_id: str, request: Inline) -> str | None:
    if not (request.hotwords or request.slots):
        return None
    key = new_key("jobs", job_id, "phrases")
    platform.objects.put(key, request.model_dump_json(include=set(Inline.model_fields)).encode())
    return key


def _last_name(url: str | None) -> str | None:
    return url and url.partition("?")[0].rpartition("/")[2][-255:]


def _check_sources(platform: Platform, business: Record, request: JobRequest, body: Body) -> None:
    allowed = platform.settings.allowed_networks
    if body.has_file == bool(request.audio_url):
        raise Problem("invalid_request", "give either a multipart `file` or an `audio_url`")
    if request.audio_url and request.audio_url.startswith("s3://"):
        s3_location(request.audio_url, business.s3_prefixes)
    elif request.audio_url:
        outbound.check_url(request.audio_url, allowed, needs_tls=True)
    if request.callback_url:
        outbound.check_url(request.callback_url, allowed, needs_tls=False)


def pin(tx: Transaction, platform: Platform, business: Record, request: Recognition) -> dict[str, Any]:
    """The job's options, and today's version of everything that they name."""
    enforced = Options(**business.enforced)
    options = settle(Options(**business.defaults), request, enforced)
    model = platform.catalog.named(options.model)
    lm = resources.current(tx, business.id, "language model", options.lm) if options.lm else None
    if lm and lm.details["model"]["units"] != model.units:
        raise Problem("invalid_request", f"language model {lm.name} was built for other units than {model.name}'s")
    for slot in request.slots:
        if not (lm and slot.upper() in lm.details["slots"]):
            raise Problem("invalid_request", f"slot {slot} needs a language model whose text holds ${slot.upper()}")

    def version(resource: Record) -> dict[str, Any]:
        return {"name": resource.name, "version": resource.version, "key": resource.key}

    lists = [
        version(resources.current(tx, business.id, "hotword list", name))
        | {"enforced": name in (enforced.hotword_lists or [])}
        for name in options.hotword_lists or []
    ]
    pins = {"model": asdict(model), "lm": version(lm) if lm else None, "hotword_lists": lists}
    return {"options": options.model_dump() | {"model": model.name}, "pins": pins}
