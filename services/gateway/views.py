"""Jobs as the API shows them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from ..common.ledger import jobs, lanes, parts
from ..common.ledger.database import Record, Transaction
from ..common.ledger.states import State
from ..common.options import Options


class Fault(BaseModel):
    code: str
    detail: str


class Attempt(BaseModel):
    number: int
    started_at: datetime
    ended_at: datetime | None = None
    outcome: str | None = None


class Version(BaseModel):
    name: str
    version: int | str


class Resources(BaseModel):
    model: Version
    lm: Version | None
    hotword_lists: list[Version]


class Delivery(BaseModel):
    at: datetime
    status: int | None = None
    error: str | None = None


class Callback(BaseModel):
    id: str
    state: Literal["pending", "delivered", "failed"]
    created_at: datetime
    deliveries: list[Delivery]


class Job(BaseModel):
    id: str
    state: State
    live: bool = Field(description="Whether it is, or was, a live stream.")
    priority: int
    batch: str | None
    filename: str | None
    metadata: dict[str, Any]
    duration: float | None = Field(description="Seconds of audio, once it has been read.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    retry_at: datetime | None
    error: Fault | None = Field(description="Why it failed, or why its last attempt did.")
    attempts: list[Attempt]
    stage_seconds: dict[str, float]
    options: Options
    resources: Resources


class JobDetail(Job):
    waiting: Fault | None = Field(description="Why it is not running.")
    parts_done: int
    parts_total: int | None
    callbacks: list[Callback]


def summary(job: Record) -> dict[str, Any]:
    return job._asdict() | {"metadata": job.labels, "resources": job.pins}


def detail(tx: Transaction, business: Record, job: Record) -> JobDetail:
    return JobDetail(
        **summary(job),
        waiting=_why_waiting(tx, business, job),
        parts_done=parts.count_done(tx, job) if job.state != "done" else job.part_count or 0,
        parts_total=job.part_count,
        callbacks=[Callback(**event._asdict()) for event in jobs.events_of(tx, job)] if job.callback_url else [],
    )


def _why_waiting(tx: Transaction, business: Record, job: Record) -> Fault | None:
    if job.state == "paused":
        if jobs.is_held(tx, business.id, job.batch):
            return Fault(code="queue_paused", detail="its queue or batch is paused")
        return Fault(code="paused", detail="it is paused")
    if job.state == "retrying":
        return Fault(code="retry_delay", detail=f"it will be tried again in {max(0, job.retry_at - tx.now):.0f} s")
    if job.state != "queued":
        return None
    held = len(lanes.held_by(tx, business.id))
    if held >= business.lanes:
        return Fault(code="no_free_lane", detail=f"the business has {business.lanes} lanes, and {held} jobs running")
    return Fault(code="starting", detail="a lane is free, and the scheduler is about to fill it")
