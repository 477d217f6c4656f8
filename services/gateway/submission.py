"""Accepting a job: checking the request, pinning what it names, and storing it for good."""

import hashlib
from dataclasses import asdict
from typing import Annotated, Any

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
        if not jobs.with_key(tx, business.id, idempotency_key):
            jobs.check_backlog(tx, business)


def accept(
    platform: Platform, business: Record, request: JobRequest, body: Body, idempotency_key: str | None
) -> Record:
    _check_sources(platform, business, request, body)
    fingerprint = hashlib.sha256(body.digest.digest() + request.model_dump_json().encode()).hexdigest()
    job_id = jobs.new_id()
    values: dict[str, Any] = request.model_dump(include={"audio_url", "priority", "batch", "callback_url"})
    values |= {"id": job_id, "labels": request.metadata, "filename": body.filename or _last_name(request.audio_url)}
    values |= {"idempotency_key": idempotency_key, "fingerprint": fingerprint}
    sweep = None
    if body.has_file or request.hotwords or request.slots:
        with platform.ledger.write() as tx:
            if earlier := _earlier(tx, business, idempotency_key, fingerprint):
                return earlier
            # Should the process die between storing the objects and recording the job, this removes them.
            sweep = chores.add(tx, "sweep", f"jobs/{job_id}", business.id, jobs.LATE_SWEEP_SECONDS)
    if body.has_file:
        values["audio_key"] = new_key("jobs", job_id, "audio")
        body.upload.commit(values["audio_key"])
    values["inline_key"] = store_inline(platform, job_id, request)
    unused = True
    try:
        with platform.ledger.write() as tx:
            tx.lock_business(business.id, shared=True)
            earlier = _earlier(tx, business, idempotency_key, fingerprint)
            job = earlier or jobs.add(tx, business, **values | pin(tx, platform, business, request))
            # From here the job may be recorded even if the commit seems to fail, so only the sweep may judge.
            unused = bool(earlier)
            if sweep and not earlier:
                chores.remove(tx, sweep)
    finally:
        if unused and sweep:
            platform.objects.delete(*platform.objects.keys("jobs", job_id))
    log.info("job accepted", extra={"job_id": job.id, "business": business.name})
    return job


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


def _earlier(tx: Transaction, business: Record, idempotency_key: str | None, fingerprint: str) -> Record | None:
    job = jobs.with_key(tx, business.id, idempotency_key)
    if job and job.fingerprint != fingerprint:
        raise Problem("idempotency_conflict", f"this Idempotency-Key was used for a different request, {job.id}")
    return job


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
