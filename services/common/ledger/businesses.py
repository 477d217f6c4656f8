"""Businesses and their keys."""

import base64
import hashlib
import secrets
from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from loky import cpu_count
from pydantic import Field, StringConstraints
from sqlalchemy import bindparam, insert, or_, select, update

from ..options import Options, Strict
from ..problems import Problem
from ..settings import Addressing
from . import lanes
from .database import SCHEDULER, Record, Transaction
from .schema import TALLY_SHARDS, businesses, keys, tallies

MAX_LANES = 10_000
HIDDEN = "(hidden)"
Scope = Literal["read", "submit", "manage"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
S3Prefix = Annotated[str, StringConstraints(pattern=r"^s3://[a-z0-9][a-z0-9.-]+(/.*)?$", max_length=1024)]

_NUMBERED = select(businesses).where(businesses.c.id == bindparam("id"))
_HOLDER = select(businesses, keys.c.scopes).where(
    keys.c.hash == bindparam("hash"),
    or_(keys.c.expires_at.is_(None), keys.c.expires_at > bindparam("now")),
    keys.c.business_id == businesses.c.id,
)


class S3Source(Strict):
    """A business's own account, with which its `s3://` audio is read."""

    access_key_id: str = Field(min_length=1, max_length=256)
    secret_access_key: str = Field(min_length=1, max_length=256, description="Never shown again.")
    endpoint: str | None = Field(None, pattern=r"^https?://[\w.:\[\]-]+/?$", max_length=256)
    region: str = Field("us-east-1", pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")
    addressing: Addressing = "auto"


class Terms(Strict):
    """What the operator decides for a business."""

    lanes: int = Field(
        default_factory=lambda: max(8, 2 * cpu_count()),
        ge=0,
        le=MAX_LANES,
        description="Recordings that it can always have in progress.",
    )
    ceiling: int | None = Field(None, ge=0, le=MAX_LANES, description="The most, counting borrowed lanes.")
    live_lanes: int = Field(8, ge=0, le=MAX_LANES, description="Live streams that it can have at once.")
    backlog_limit: int = Field(1_000_000, ge=0, le=10**9, description="Unfinished jobs, past which it gets 429.")
    retention_days: float | None = Field(None, gt=0, le=36500, description="Finished jobs are then erased.")
    defaults: Options = Field(default_factory=Options)
    enforced: Options = Field(default_factory=Options)
    s3_prefixes: list[S3Prefix] = Field(default_factory=list, max_length=100, description="Folders it may read.")
    s3_source: S3Source | None = Field(None, description="By default they are read with the server's own account.")


def add(tx: Transaction, name: str, terms: Terms) -> Record:
    tx.lock(SCHEDULER)
    if tx.first(select(businesses.c.id).where(businesses.c.name == name)):
        raise Problem("name_taken", f"there is already a business named {name}")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    tx.run(insert(businesses).values(name=name, webhook_secret=secret, **terms.model_dump()))
    business = named(tx, name)
    tx.run(insert(tallies), [{"business_id": business.id, "shard": shard} for shard in range(TALLY_SHARDS)])
    return set_terms(tx, business, terms)


def set_terms(tx: Transaction, business: Record, terms: Terms) -> Record:
    if terms.ceiling is not None and terms.ceiling < terms.lanes:
        raise Problem("invalid_request", f"the ceiling, {terms.ceiling}, is below the {terms.lanes} lanes")
    tx.lock(SCHEDULER)
    values = terms.model_dump()
    if terms.s3_source and terms.s3_source.secret_access_key == HIDDEN:  # sent back as it was shown
        values["s3_source"]["secret_access_key"] = (business.s3_source or {}).get("secret_access_key", HIDDEN)
    tx.run(update(businesses).where(businesses.c.id == business.id).values(values))
    lanes.fit_to_quota(tx, business.id, terms.lanes)
    return named(tx, business.name)


def terms_of(business: Record) -> Terms:
    """As they may be shown."""
    terms = Terms.model_validate({name: getattr(business, name) for name in Terms.model_fields})
    if terms.s3_source:
        terms.s3_source.secret_access_key = HIDDEN
    return terms


def named(tx: Transaction, name: str) -> Record:
    """Write transactions that name a business are the operator's, and take turns."""
    if tx.writing:
        tx.lock(SCHEDULER)
    if business := tx.first(select(businesses).where(businesses.c.name == name)):
        return business
    raise Problem("not_found", f"no business {name}")


def numbered(tx: Transaction, business_id: int) -> Record:
    return tx.run(_NUMBERED, {"id": business_id}).one()


def every(tx: Transaction) -> Sequence[Record]:
    return tx.all(select(businesses).order_by(businesses.c.name))


def new_secret() -> str:
    return "vxl_" + secrets.token_urlsafe(32)


def key_hash(secret: str) -> str:
    """A key is 256 random bits, so a fast hash without salt is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def add_key(
    tx: Transaction, business: Record, scopes: Sequence[Scope] = SCOPES, secret: str | None = None
) -> tuple[Record, str]:
    """The key's row, and the key itself, which is never stored."""
    secret = secret or new_secret()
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
    return tx.first(_HOLDER, {"hash": key_hash(secret), "now": tx.now})
