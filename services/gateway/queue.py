"""The routes of a business as a whole: its queue, its usage and its terms."""

from datetime import date, datetime
from itertools import groupby
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from ..common.ledger import businesses, jobs, lanes, load, queues
from ..common.ledger.businesses import Scope, Terms
from ..common.ledger.database import Record, Transaction
from ..common.ledger.states import State, counts
from ..common.problems import Problem
from .auth import Manager, Reader, ThePlatform
from .submission import Batch

router = APIRouter(prefix="/v1", tags=["business"])

Action = Literal["pause", "resume", "retry-failed"]
Hours = Annotated[float, Query(gt=0, le=168)]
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


class ReplicaSample(BaseModel):
    at: datetime
    replicas: dict[str, int] = Field(description="By stage.")


class Replicas(BaseModel):
    pool: str
    history: list[ReplicaSample]


class OwnTerms(Terms):
    name: str
    webhook_secret: str


class Identity(BaseModel):
    business: str
    scopes: list[Scope]
    models: list[str] = Field(description="The served models. The business's default comes first.")
    hotword_lists: list[str] = Field(description="The lists that its jobs get unless they name others.")


def queue_of(tx: Transaction, business: Record, batch: str | None = None) -> Queue:
    in_use = len(lanes.held_by(tx, business.id))
    return Queue(
        paused=jobs.is_held(tx, business.id, batch),
        jobs=counts(tx, business.id, batch),
        lanes=Lanes(in_use=in_use, quota=business.lanes, ceiling=business.ceiling or business.lanes),
    )


@router.get("/queue")
def get_queue(platform: ThePlatform, business: Reader, batch: Batch | None = None) -> Queue:
    with platform.ledger.read() as tx:
        return queue_of(tx, business, batch)


@router.post("/queue/{action}")
def move_queue(
    request: Request,
    platform: ThePlatform,
    business: Manager,
    action: Action,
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


@router.get("/replicas")
def get_replicas(platform: ThePlatform, business: Reader, hours: Hours = 24) -> Replicas:
    """The workers of the business's pool at each change, oldest first. Empty unless a cluster scales itself."""
    pool = platform.settings.pool_of(business.name)
    with platform.ledger.read() as tx:
        history = load.replica_history(tx, pool, tx.now - hours * 3600)
    changes = (next(alike) for _, alike in groupby(history, lambda sample: sample[1]))
    return Replicas(pool=pool, history=[ReplicaSample(at=at, replicas=replicas) for at, replicas in changes])


@router.get("/business")
def get_own_terms(business: Manager) -> OwnTerms:
    """The business's terms, and the secret that its callbacks are signed with."""
    terms = businesses.terms_of(business).model_dump()
    return OwnTerms(**terms, name=business.name, webhook_secret=business.webhook_secret)


@router.get("/key")
def identify_key(platform: ThePlatform, business: Reader) -> Identity:
    """Whose key this is, and what it may do."""
    default = business.enforced["model"] or business.defaults["model"]
    return Identity(
        business=business.name,
        scopes=business.scopes,
        models=sorted(platform.catalog.served, key=lambda name: name != default),
        hotword_lists=business.defaults["hotword_lists"] or [],
    )
