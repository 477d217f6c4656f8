"""Transactions on the ledger, and waking those who wait for what they change. Its two forms fill in the rest."""

import hashlib
import random
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import BigInteger, Connection, CursorResult, Engine, Executable, Row, bindparam, func, select, update

from voxlane.errors import InputError

from .schema import STATES, TALLY_SHARDS, tallies

Record = Row[*tuple[Any, ...]]
Values = Mapping[str, Any]
Kind = Literal["glance", "read", "note", "write"]

SCHEDULER = "scheduler"  # the other things to wait for are a job's id and a kind of chore

# Statements that every job runs are built once, here and in the other modules: building costs more than running.
_LOCK = select(func.pg_advisory_xact_lock(bindparam("number", type_=BigInteger)))
_SHARE = select(func.pg_advisory_xact_lock_shared(bindparam("number", type_=BigInteger)))
_TALLY = (
    update(tallies)
    .where(tallies.c.business_id == bindparam("business"), tallies.c.shard == bindparam("which"))
    .values({state: tallies.c[state] + bindparam(f"more_{state}") for state in STATES})
)


@dataclass
class Transaction:
    connection: Connection
    now: float
    writing: bool = False
    wakes: set[str] = field(default_factory=set)
    # Changes to each business's count of jobs by state. They are written last, so that their rows are locked briefly.
    tallies: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # Logging and counting, which must not happen for a change that is rolled back.
    afterwards: list[Callable[[], object]] = field(default_factory=list)
    _locks: set[tuple[str, bool]] = field(default_factory=set)

    def run(
        self, statement: Executable, values: Values | Sequence[Values] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, values)

    def all(self, statement: Executable, values: Values | None = None) -> Sequence[Record]:
        return self.run(statement, values).all()

    def first(self, statement: Executable, values: Values | None = None) -> Record | None:
        return self.run(statement, values).first()

    def lock(self, name: str, *, shared: bool = False) -> None:
        """Take turns with others who lock `name`, until the commit. Lock names before rows. SQLite has one writer."""
        if self.connection.dialect.name == "postgresql" and (name, shared) not in self._locks:
            self._locks.add((name, shared))
            number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
            self.run(_SHARE if shared else _LOCK, {"number": number})

    def lock_business(self, business_id: int, *, shared: bool = False) -> None:
        """Submissions share this. What changes many of a business's jobs, or what they may pin, takes it alone."""
        self.lock(f"business {business_id}", shared=shared)


class Ledger(ABC):
    def __init__(self, engine: Engine, clock: Callable[[], float] = time.time) -> None:
        self._engine = engine
        self._clock = clock
        self._listening = threading.Lock()
        self._listeners: dict[str, set[Callable[[], object]]] = defaultdict(set)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self, *, still: bool = True) -> Iterator[Transaction]:
        """Sees the ledger as it was at one moment. One statement needs no such `still`, and is far cheaper without."""
        with self._begin("read" if still else "glance") as connection:
            yield Transaction(connection, self._clock())

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Transaction]:
        """What it reads may change before it commits, unless locked. A power cut may undo one that is not `durable`."""
        with self._begin("write" if durable else "note") as connection:
            tx = Transaction(connection, self._clock(), writing=True)
            yield tx
            for business_id, changes in sorted(tx.tallies.items()):
                row = {"business": business_id, "which": random.randrange(TALLY_SHARDS)}
                tx.run(_TALLY, row | {f"more_{state}": changes[state] for state in STATES})
        if tx.wakes:
            self._announce(tx.wakes)
        for action in tx.afterwards:
            action()

    @contextmanager
    def listen(self, name: str, listener: Callable[[], object]) -> Iterator[None]:
        """A change can go unheard, so a listener also looks for itself from time to time."""
        with self._listening:
            self._listeners[name].add(listener)
        try:
            yield
        finally:
            with self._listening:
                self._listeners[name].discard(listener)
                if not self._listeners[name]:
                    del self._listeners[name]

    def migrate(self, revision: str = "head") -> None:
        with self.write() as tx:
            tx.lock("migration")
            self._is_current(tx)
            command.upgrade(_alembic(tx), revision)

    def check_schema(self) -> None:
        with self.read() as tx:
            if not self._is_current(tx):
                raise InputError("the ledger's tables are missing or old: run `voxlane cluster migrate`")

    @abstractmethod
    def scrub(self) -> None:
        """Drop what copies of deleted rows the database can be made to drop now."""

    @abstractmethod
    def _begin(self, kind: Kind) -> AbstractContextManager[Connection]: ...

    def _announce(self, names: Collection[str]) -> None:
        self._wake(names)

    def _wake(self, names: Collection[str]) -> None:
        with self._listening:
            listeners = [listener for name in names for listener in self._listeners.get(name, ())]
        for listener in listeners:
            listener()

    @staticmethod
    def _is_current(tx: Transaction) -> bool:
        known = [script.revision for script in ScriptDirectory.from_config(_alembic(tx)).walk_revisions()]
        revision = MigrationContext.configure(tx.connection).get_current_revision()
        if revision and revision not in known:
            raise InputError(f"the ledger was written by a newer voxlane (revision {revision})")
        return revision == known[0]


def _alembic(tx: Transaction) -> Config:
    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config
