"""The operator's routes: businesses, their keys and queues, and the served models."""

from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, Field, ValidationError

from ..common.ledger import businesses, queues, resources
from ..common.ledger.businesses import SCOPES, Scope, Terms
from ..common.ledger.database import Record, Transaction
from ..common.ledger.states import State, counts
from ..common.options import Name, Strict
from ..common.platform import Platform
from . import jobs, queue, views
from .auth import ThePlatform, require_admin
from .errors import invalid
from .resources import PathName
from .submission import Batch

router = APIRouter(prefix="/v1/admin", tags=["admin"], dependencies=[Depends(require_admin)])

KeyId = Annotated[str, Path(pattern=r"^\w{1,64}$")]


class NewBusiness(Terms):
    name: Name


class Business(NewBusiness):
    jobs: dict[State, int]


class KeyRequest(Strict):
    scopes: list[Scope] = Field(list(SCOPES), min_length=1, max_length=len(SCOPES))


class Key(BaseModel):
    id: str
    scopes: list[Scope]
    created_at: datetime
    expires_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown only now.")


class AddedBusiness(Business):
    key: str = Field(description="Its first key, with every scope. Shown only now.")


class Model(BaseModel):
    name: str
    version: str
    language: str


class BusinessQueue(queue.Queue):
    business: str


def _named(platform: ThePlatform, name: PathName) -> Record:
    with platform.ledger.read() as tx:
        return businesses.named(tx, name)


Named = Annotated[Record, Depends(_named)]


def _view(tx: Transaction, business: Record) -> dict[str, Any]:
    return businesses.terms_of(business).model_dump() | {"name": business.name, "jobs": counts(tx, business.id)}


def _check_options(tx: Transaction, platform: Platform, business: Record) -> None:
    """Options that name what does not exist would refuse every job that the business sends."""
    terms = businesses.terms_of(business)
    for options in (terms.defaults, terms.enforced):
        platform.catalog.named(options.model)
        for name in options.hotword_lists or []:
            resources.current(tx, business.id, "hotword list", name)
        if options.lm:
            resources.current(tx, business.id, "language model", options.lm)


@router.get("/models")
def list_models(platform: ThePlatform) -> list[Model]:
    return [Model.model_validate(model, from_attributes=True) for model in platform.catalog.served.values()]


@router.get("/businesses")
def list_businesses(platform: ThePlatform) -> list[Business]:
    with platform.ledger.read() as tx:
        return [Business(**_view(tx, business)) for business in businesses.every(tx)]


@router.post("/businesses", status_code=201)
def add_business(platform: ThePlatform, wanted: NewBusiness) -> AddedBusiness:
    with platform.ledger.write() as tx:
        business = businesses.add(tx, wanted.name, Terms(**wanted.model_dump(exclude={"name"})))
        _check_options(tx, platform, business)
        return AddedBusiness(**_view(tx, business), key=businesses.add_key(tx, business)[1])


@router.get("/businesses/{name}")
def get_business(platform: ThePlatform, name: PathName) -> Business:
    with platform.ledger.read() as tx:
        return Business(**_view(tx, businesses.named(tx, name)))


@router.patch("/businesses/{name}")
def change_business(platform: ThePlatform, name: PathName, changes: Terms) -> Business:
    """Only the fields that are sent change, also inside `defaults` and `enforced`. Null clears one."""
    with platform.ledger.write() as tx:
        business = businesses.named(tx, name)
        terms = businesses.terms_of(business).model_dump()
        for field, value in changes.model_dump(exclude_unset=True).items():
            terms[field] = (terms[field] or {}) | value if isinstance(value, dict) else value
        try:
            business = businesses.set_terms(tx, business, Terms(**terms))
        except ValidationError as error:
            raise invalid(error) from None
        if changes.model_fields_set & {"defaults", "enforced"}:
            _check_options(tx, platform, business)
        return Business(**_view(tx, business))


@router.get("/businesses/{name}/keys")
def list_keys(platform: ThePlatform, name: PathName) -> list[Key]:
    with platform.ledger.read() as tx:
        return [Key(**key._asdict()) for key in businesses.keys_of(tx, businesses.named(tx, name))]


@router.post("/businesses/{name}/keys", status_code=201)
def add_key(platform: ThePlatform, name: PathName, wanted: KeyRequest | None = None) -> NewKey:
    with platform.ledger.write() as tx:
        key, secret = businesses.add_key(tx, businesses.named(tx, name), wanted.scopes if wanted else SCOPES)
        return NewKey(**key._asdict(), key=secret)


@router.post("/businesses/{name}/keys/{key_id}/rotate", status_code=201)
def rotate_key(
    platform: ThePlatform, name: PathName, key_id: KeyId, grace_seconds: Annotated[int, Query(ge=0, le=10**7)] = 3600
) -> NewKey:
    """A new key with the same scopes. The old one works for `grace_seconds` more."""
    with platform.ledger.write() as tx:
        business = businesses.named(tx, name)
        key, secret = businesses.add_key(
            tx, business, businesses.expire_key(tx, business, key_id, grace_seconds).scopes
        )
        return NewKey(**key._asdict(), key=secret)


@router.delete("/businesses/{name}/keys/{key_id}", status_code=204)
def revoke_key(platform: ThePlatform, name: PathName, key_id: KeyId) -> None:
    with platform.ledger.write() as tx:
        businesses.expire_key(tx, businesses.named(tx, name), key_id, 0)


@router.get("/queues")
def list_queues(platform: ThePlatform) -> list[BusinessQueue]:
    with platform.ledger.read() as tx:
        return [BusinessQueue(business=each.name, **dict(queue.queue_of(tx, each))) for each in businesses.every(tx)]


# The routes below do for the named business what its own routes do. None gives out audio or text.


@router.get("/businesses/{name}/queue")
def get_business_queue(platform: ThePlatform, business: Named, batch: Batch | None = None) -> queue.Queue:
    return queue.get_queue(platform, business, batch)


@router.post("/businesses/{name}/queue/{action}")
def move_business_queue(
    request: Request, platform: ThePlatform, business: Named, action: queue.Action, batch: Batch | None = None
) -> queue.Moved:
    return queue.move_queue(request, platform, business, action, batch)


@router.get("/businesses/{name}/usage")
def get_business_usage(
    platform: ThePlatform, business: Named, start: date = date.min, end: date = date.max
) -> queue.Usage:
    return queue.get_usage(platform, business, start, end)


@router.get("/businesses/{name}/replicas")
def get_business_replicas(platform: ThePlatform, business: Named, hours: queue.Hours = 24) -> queue.Replicas:
    return queue.get_replicas(platform, business, hours)


@router.get("/businesses/{name}/jobs")
def list_business_jobs(
    request: Request,
    platform: ThePlatform,
    business: Named,
    state: State | None = None,
    batch: Batch | None = None,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> jobs.JobPage:
    return jobs.list_jobs(request, platform, business, state, batch, cursor, limit)


@router.post("/businesses/{name}/jobs/{job_id}/{action}")
def move_business_job(platform: ThePlatform, business: Named, job_id: str, action: queues.Action) -> views.JobDetail:
    return jobs.move_job(platform, business, job_id, action)
