"""Which of a cluster's models are served, and which older ones jobs may still need."""

from collections.abc import Sequence

from sqlalchemy import delete, insert, select, update

from ..catalog import ServedModel
from .database import Transaction
from .schema import businesses, jobs, models
from .states import UNFINISHED

MODELS = "models"  # wakes those who follow them
# A gateway that has not heard of a change goes on pinning the old version for a little while.
GRACE_SECONDS = 600


def serve(tx: Transaction, wanted: Sequence[ServedModel]) -> None:
    tx.lock(MODELS)
    tx.run(update(models).where(models.c.position.is_not(None)).values(position=None, retired_at=tx.now))
    for position, model in enumerate(wanted):
        key = {"name": model.name, "version": model.version}
        tx.run(delete(models).filter_by(**key))
        tx.run(insert(models).values(**key, language=model.language, units=model.units, position=position))
    tx.wakes.add(MODELS)


def served(tx: Transaction) -> dict[str, ServedModel]:
    rows = tx.all(select(models).where(models.c.position.is_not(None)).order_by(models.c.position))
    return {row.name: ServedModel(row.name, row.version, row.language, row.units) for row in rows}


def is_stored(tx: Transaction, version: str) -> bool:
    return bool(tx.first(select(models.c.name).where(models.c.version == version)))


def needed_versions(tx: Transaction) -> set[str]:
    """Those served, and those retired since the oldest unfinished job was submitted."""
    since = tx.now
    for state in UNFINISHED:
        own = select(jobs.c.created_at).where(jobs.c.business_id == businesses.c.id, jobs.c.state == state)
        oldest = select(own.order_by(jobs.c.seq).limit(1).scalar_subquery()).select_from(businesses)
        since = min([since, *filter(None, tx.run(oldest).scalars())])
    recent = models.c.retired_at.is_(None) | (models.c.retired_at > since - GRACE_SECONDS)
    return set(tx.run(select(models.c.version).where(recent)).scalars())
