"""Businesses and their keys."""

import base64
import hashlib
import secrets
from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from loky import cpu_count
from pydantic import Field, StringConstraints
from sqlalchemy import insert, or_, select, update

from ..options import Options, Strict
from ..problems import Problem
from . import lanes
from .database import Record, Transaction
from .schema import businesses, keys, tallies
from .states import STATES

MAX_LANES = 10_000
Scope = Literal["read", "submit", "manage"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
S3Prefix = Annotated[str, StringConstraints(pattern=r"^s3://[a-z0-9][a-z0-9.-]+(/.*)?$", max_length=1024)]


class Terms(Strict):
    """What the operator decides for a business."""

    lanes: int = Field(
        default_factory=lambda: max(8, 2 * cpu_count()),
        ge=0,
        le=MAX_LANES,
        description="Recordings that it can always have in progress.",
    )
    ceiling: int | None = Field(None, ge=0, le=MAX_LANES, description="The most, counting borrowed lanes.")
    backlog_limit: int = Field(1_000_000, ge=0, le=10**9, description="Unfinished jobs, past which it gets 429.")
    retention_days: float | None = Field(None, gt=0, le=36500, description="Finished jobs are then erased.")
    defaults: Options = Field(default_factory=Options)
    enforced: Options = Field(default_factory=Options)
    s3_prefixes: list[S3Prefix] = Field(default_factory=list, max_length=100, description="Folders it may read.")


def add(tx: Transaction, name: str, terms: Terms) -> Record:
    if tx.first(select(businesses.c.id).where(businesses.c.name == name)):
        raise Problem("name_taken", f"there is already a business named {name}")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    tx.run(insert(businesses).values(name=name, webhook_secret=secret, **terms.model_dump()))
    business = named(tx, name)
    tx.run(insert(tallies).values([{"business_id": business.id, "state": state, "jobs": 0} for state in STATES]))
    return set_terms(tx, business, terms)


def set_terms(tx: Transaction, business: Record, terms: Terms) -> Record:
    if terms.ceiling is not None and terms.ceiling < terms.lanes:
        raise Problem("invalid_request", f"the ceiling, {terms.ceiling}, is below the {terms.lanes} lanes")
    tx.run(update(businesses).where(businesses.c.id == business.id).values(**terms.model_dump()))
    lanes.fit_to_quota(tx, business.id, terms.lanes)
    return named(tx, business.name)


def terms_of(business: Record) -> Terms:
    return Terms.model_validate({name: getattr(business, name) for name in Terms.model_fields})


def named(tx: Transaction, name: str) -> Record:
    if business := tx.first(select(businesses).where(businesses.c.name == name)):
        return business
    raise Problem("not_found", f"no business {name}")


def numbered(tx: Transaction, business_id: int) -> Record:
    return tx.run(select(businesses).where(businesses.c.id == business_id)).one()


def every(tx: Transaction) -> Sequence[Record]:
    return tx.all(select(businesses).order_by(businesses.c.name))


def new_secret() -> str:
    return "vxl_" + secrets.token_urlsafe(32)


def key_hash(secret: str) -> str:
    """A key is 256 random bits, so a fast hash without salt is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def add_key(tx: Transaction, business: Record, scopes: Sequence[Scope] = SCOPES) -> tuple[Record, str]:
    """The key's row, and the key itself, which is never stored."""
    secret = new_secret()
    row = {"id": "key_" + secrets.token_hex(8), "business_id": business.id, "hash": key_hash(secret)}
    return tx.run(insert(keys).values(**row, scopes=list(scopes), created_at=tx.now).returning(keys)).one(), secret


def keys_of(tx: Transaction, business: Record) -> Sequence[Record]:
    return tx.all(select(keys).where(keys.c.business_id == business.id).order_by(keys.c.created_at))


def expire_key(tx: Transaction, business: Record, key_id: str, after_seconds: float) -> Record:
    """A key's end is only ever brought forward, so nothing revives a revoked one."""
    key = tx.first(select(keys).where(keys.c.business_id == business.id, keys.c.id == key_id))
    if not key:
        raise Problem("not_found", "no such key")
    end = min(tx.now + after_seconds, key.expires_at or float("inf"))
    return tx.run(update(keys).where(keys.c.id == key_id).values(expires_at=end).returning(keys)).one()


def holder(tx: Transaction, secret: str) -> Record | None:
    """The business that a live key belongs to, with the key's `scopes`."""
    alive = or_(keys.c.expires_at.is_(None), keys.c.expires_at > tx.now)
    owned = keys.c.business_id == businesses.c.id
    return tx.first(select(businesses, keys.c.scopes).where(keys.c.hash == key_hash(secret), alive, owned))
