"""Work beside recognition: callbacks, sweeps of unused objects, and LM builds. A chore stays until it is done.

A claim lasts a lease, and is fenced by its ticket. So a chore whose runner or queue is lost is simply claimed again.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import bindparam, delete, func, insert, select, update

from .database import Record, Transaction
from .schema import chores

Kind = Literal["callback", "sweep", "build"]

_ADD = insert(chores).returning(chores.c.id)
_HELD = (chores.c.id == bindparam("chore"), chores.c.ticket == bindparam("fence"), chores.c.claimed)
_CHANGE = update(chores).where(*_HELD)
_BEGIN = _CHANGE.values(tries=chores.c.tries + 1).returning(chores)
_REMOVE = delete(chores).where(chores.c.id == bindparam("chore"))
_OF_KIND, _IS_DUE = chores.c.kind == bindparam("of"), chores.c.due_at <= bindparam("now")
# Naming both values of `claimed` lets the index on (kind, claimed, due_at) skip the chores that are not due.
_ANY_DUE = select(chores.c.id).where(_OF_KIND, chores.c.claimed.in_([False, True]), _IS_DUE).limit(1)
_EXPIRE = update(chores).where(_OF_KIND, chores.c.claimed.is_(True), _IS_DUE).values(claimed=False)
_BUSY = select(chores.c.business_id, func.count()).where(_OF_KIND, chores.c.claimed.is_(True)).group_by("business_id")
_DUE = select(chores).where(_OF_KIND, chores.c.claimed.is_(False), _IS_DUE).order_by(chores.c.due_at)
_NEXT = _DUE.where(chores.c.business_id.not_in(bindparam("full", expanding=True))).limit(bindparam("room"))
_CLAIM = (
    update(chores)
    .where(chores.c.id.in_(bindparam("ids", expanding=True)))
    .values(claimed=True, ticket=chores.c.ticket + 1)
    .returning(chores)
)


def add(tx: Transaction, kind: Kind, subject: str, business_id: int, after_seconds: float = 0) -> int:
    if not after_seconds:
        tx.wakes.add(kind)
    row = {"kind": kind, "subject": subject, "business_id": business_id, "due_at": tx.now + after_seconds}
    return int(tx.run(_ADD, row).scalar_one())


def any_due(tx: Transaction, kind: Kind) -> bool:
    return bool(tx.first(_ANY_DUE, {"of": kind, "now": tx.now}))


def claim(tx: Transaction, kind: Kind, most: int, most_per_business: int, lease_seconds: float) -> Sequence[Record]:
    """Those that are due, oldest first, until so many of the kind are claimed."""
    tx.lock(kind)
    due = {"of": kind, "now": tx.now}
    tx.run(_EXPIRE, due)
    busy, claimed = Counter({row[0]: row[1] for row in tx.all(_BUSY, due)}), list[Record]()
    while (room := most - busy.total()) > 0:
        full = [owner for owner, count in busy.items() if count >= most_per_business]
        found, ids = tx.all(_NEXT, due | {"full": full, "room": room}), []
        for chore in found:
            if busy[chore.business_id] < most_per_business:
                busy[chore.business_id] += 1
                ids.append(chore.id)
        if ids:
            claimed += tx.all(_CLAIM, {"ids": ids, "due_at": tx.now + lease_seconds})
        if len(found) < room:
            break
    return claimed


def begin(tx: Transaction, chore_id: int, ticket: int, lease_seconds: float) -> Record | None:
    """The chore, with this try counted, unless the claim has passed to someone else."""
    return tx.first(_BEGIN, {"chore": chore_id, "fence": ticket, "due_at": tx.now + lease_seconds})


def extend(tx: Transaction, chore: Record, lease_seconds: float) -> None:
    tx.run(_CHANGE, {"chore": chore.id, "fence": chore.ticket, "due_at": tx.now + lease_seconds})


def postpone(tx: Transaction, chore: Record, seconds: float) -> None:
    tx.run(_CHANGE, {"chore": chore.id, "fence": chore.ticket, "claimed": False, "due_at": tx.now + seconds})


def remove(tx: Transaction, chore_id: int) -> None:
    tx.run(_REMOVE, {"chore": chore_id})


def take_over(tx: Transaction) -> None:
    """After the only process has restarted, nobody holds a claim, and no sweep has a writer left to wait for."""
    tx.run(update(chores).where(chores.c.claimed).values(claimed=False, due_at=tx.now))
    tx.run(update(chores).where(chores.c.kind == "sweep").values(due_at=tx.now))
