"""Work beside recognition: callbacks, sweeps of unused objects, and LM builds. A chore stays until it is done."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import delete, insert, select, update

from .database import Record, Transaction
from .schema import chores

Kind = Literal["callback", "sweep", "build"]


def add(tx: Transaction, kind: Kind, subject: str, business_id: int, after_seconds: float = 0) -> int:
    tx.wakes.add(kind)
    row = {"kind": kind, "subject": subject, "business_id": business_id, "due_at": tx.now + after_seconds}
    return int(tx.run(insert(chores).values(row).returning(chores.c.id)).scalar_one())


def next_due(tx: Transaction, kind: Kind, not_of: Collection[int] = ()) -> Record | None:
    due = (chores.c.kind == kind, chores.c.claimed.is_(False), chores.c.due_at <= tx.now)
    return tx.first(select(chores).where(*due, chores.c.business_id.not_in(not_of)).order_by(chores.c.due_at).limit(1))


def claim(tx: Transaction, chore: Record) -> None:
    tx.run(update(chores).where(chores.c.id == chore.id).values(claimed=True, tries=chores.c.tries + 1))


def postpone(tx: Transaction, chore_id: int, seconds: float) -> None:
    tx.run(update(chores).where(chores.c.id == chore_id).values(claimed=False, due_at=tx.now + seconds))


def remove(tx: Transaction, chore_id: int) -> None:
    tx.run(delete(chores).where(chores.c.id == chore_id))


def take_over(tx: Transaction) -> None:
    """After a restart nobody holds a claim, and no sweep has a writer left to wait for."""
    tx.run(update(chores).where(chores.c.claimed).values(claimed=False))
    tx.run(update(chores).where(chores.c.kind == "sweep").values(due_at=tx.now))
