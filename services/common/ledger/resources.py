"""A business's hotword lists and language models. Each name has numbered versions, one of which is current."""

import secrets
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Text, and_, cast, delete, insert, select, update

from ..problems import Problem
from . import chores
from .database import Record, Transaction
from .schema import jobs, resources
from .states import UNFINISHED

Kind = Literal["hotword list", "language model"]


def new_id() -> str:
    return "res_" + secrets.token_hex(12)


def _named(business_id: int, kind: Kind, name: str) -> ColumnElement[bool]:
    return and_(resources.c.business_id == business_id, resources.c.kind == kind, resources.c.name == name)


def every(tx: Transaction, business_id: int, kind: Kind) -> Sequence[Record]:
    own = (resources.c.business_id == business_id, resources.c.kind == kind)
    return tx.all(select(resources).where(*own).order_by(resources.c.name, resources.c.version))


def versions(tx: Transaction, business_id: int, kind: Kind, name: str) -> Sequence[Record]:
    if found := tx.all(select(resources).where(_named(business_id, kind, name)).order_by(resources.c.version)):
        return found
    raise Problem("not_found", f"no {kind} {name}")


def find(tx: Transaction, resource_id: str) -> Record | None:
    return tx.first(select(resources).where(resources.c.id == resource_id))


def current(tx: Transaction, business_id: int, kind: Kind, name: str) -> Record:
    if resource := tx.first(select(resources).where(_named(business_id, kind, name), resources.c.current)):
        return resource
    raise Problem("unknown_resource", f"no {kind} {name} is ready")


def add(tx: Transaction, resource_id: str, business_id: int, kind: Kind, name: str, details: dict[str, Any]) -> Record:
    """A new version, still to be published."""
    tx.lock_business(business_id)
    latest = select(resources.c.version).where(_named(business_id, kind, name)).order_by(resources.c.version.desc())
    row = {"id": resource_id, "business_id": business_id, "kind": kind, "name": name, "details": details}
    row |= {"version": (tx.run(latest.limit(1)).scalar() or 0) + 1, "state": "building", "created_at": tx.now}
    return tx.run(insert(resources).values(row).returning(resources)).one()


def settle(tx: Transaction, resource: Record, key: str | None, **details: Any) -> None:
    """With a key the version is ready, and becomes current unless a later one already is. Without, it has failed."""
    tx.lock_business(resource.business_id)
    values = {"state": "ready" if key else "failed", "key": key, "details": resource.details | details}
    building = (resources.c.id == resource.id, resources.c.state == "building")
    settled = tx.run(update(resources).where(*building).values(values)).rowcount
    same = _named(resource.business_id, resource.kind, resource.name)
    later = select(resources).where(same, resources.c.current, resources.c.version > resource.version)
    if settled and key and not tx.first(later):
        tx.run(update(resources).where(same).values(current=resources.c.id == resource.id))
    chores.add(tx, "sweep", f"resources/{resource.id}", resource.business_id)


def roll_back(tx: Transaction, business_id: int, kind: Kind, name: str, version: int | None) -> None:
    """To `version`, or to the last ready one before the current."""
    tx.lock_business(business_id)
    known = versions(tx, business_id, kind, name)
    ready = [resource.version for resource in known if resource.state == "ready"]
    if version is None:
        now = next((resource.version for resource in known if resource.current), 0)
        version = max((number for number in ready if number < now), default=None)
    if version not in ready:
        raise Problem("wrong_state", f"{kind} {name} has no such version to go back to")
    tx.run(update(resources).where(_named(business_id, kind, name)).values(current=resources.c.version == version))


def remove(tx: Transaction, business: Record, kind: Kind, name: str) -> None:
    tx.lock_business(business.id)
    known = versions(tx, business.id, kind, name)
    for options in (business.defaults, business.enforced):
        if name in (options.get("hotword_lists") or [] if kind == "hotword list" else [options.get("lm")]):
            raise Problem("in_use", f"{kind} {name} is among the business's default or enforced options")
    unfinished = select(jobs.c.id).where(jobs.c.business_id == business.id, jobs.c.state.in_(UNFINISHED))
    for resource in known:
        if job := tx.first(unfinished.where(cast(jobs.c.pins, Text).contains(resource.id, autoescape=True)).limit(1)):
            raise Problem("in_use", f"{kind} {name} is needed by {job.id}, which has not finished")
        chores.add(tx, "sweep", f"resources/{resource.id}", business.id)
    tx.run(delete(resources).where(_named(business.id, kind, name)))
