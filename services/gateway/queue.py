"""The routes of a business as a whole: its queue, its usage and its terms."""

from datetime import date
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from ..common.ledger import businesses, jobs, lanes, queues
from ..common.ledger.businesses import Terms
from ..common.ledger.states import State, counts
from ..common.problems import Problem
from .auth import Manager, Reader, ThePlatform
from .submission import Batch

router = APIRouter(prefix="/v1", tags=["business"])

ACTIONS = {"pause": queues.pause, "resume": queues.resume, "retry-failed": queues.retry_failed}


class Lanes(BaseModel):
    in_use: int
    quota: int
    ceiling: int


class Queue(BaseModel):
    paused: bool
    jobs: dict[State, int]
    lanes: Lanes


class Moved(BaseModel):
    moved: int


class Day(BaseModel):
    day: date
    jobs: int
    audio_seconds: float


class Usage(BaseModel):
    jobs: int
    audio_seconds: float
    days: list[Day]


class OwnTerms(Terms):
    name: str
    webhook_secret: str


@router.get("/queue")
def get_queue(platform: ThePlatform, business: Reader, batch: Batch | None = None) -> Queue:
    with platform.ledger.read() as tx:
        in_use = len(lanes.held_by(tx, business.id))
        return Queue(
            paused=jobs.is_held(tx, business.id, batch),
            jobs=counts(tx, business.id, batch),
            lanes=Lanes(in_use=in_use, quota=business.lanes, ceiling=business.ceiling or business.lanes),
        )


@router.post("/queue/{action}")
def move_queue(
    request: Request,
    platform: ThePlatform,
    business: Manager,
    action: Literal["pause", "resume", "retry-failed"],
    batch: Batch | None = None,
) -> Moved:
    """Jobs submitted to a paused queue or batch start paused."""
    if set(request.query_params) - {"batch"}:  # a misspelt filter must not widen the action to the whole queue
        raise Problem("invalid_request", "the only filter is batch")
    with platform.ledger.write() as tx:
        return Moved(moved=ACTIONS[action](tx, business.id, batch))


@router.get("/usage")
def get_usage(platform: ThePlatform, business: Reader, start: date = date.min, end: date = date.max) -> Usage:
    """Finished jobs and their audio, by UTC day, from `start` to `end` inclusive. Erasure does not lower it."""
    with platform.ledger.read() as tx:
        days = [Day(**day._asdict()) for day in jobs.usage_by_day(tx, business.id, start.isoformat(), end.isoformat())]
    return Usage(jobs=sum(day.jobs for day in days), audio_seconds=sum(day.audio_seconds for day in days), days=days)


@router.get("/business")
def get_own_terms(business: Manager) -> OwnTerms:
    """The business's terms, and the secret that its callbacks are signed with."""
    terms = businesses.terms_of(business).model_dump()
    return OwnTerms(**terms, name=business.name, webhook_secret=business.webhook_secret)
