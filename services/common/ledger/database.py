"""Transactions on the ledger, and waking those who wait for what they change."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, CursorResult, Executable, Row, create_engine, event

from voxlane.errors import InputError

Record = Row[*tuple[Any, ...]]

SCHEDULER = "scheduler"  # the other things to wait for are a job's id and a kind of chore


@dataclass
class Transaction:
    connection: Connection
    now: float
    wakes: set[str] = field(default_factory=set)
    # Logging and counting, which must not happen for a change that is rolled back.
    afterwards: list[Callable[[], object]] = field(default_factory=list)

    def run(self, statement: Executable) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement)

    def all(self, statement: Executable) -> Sequence[Record]:
        return self.run(statement).all()

    def first(self, statement: Executable) -> Record | None:
        return self.run(statement).first()


class Ledger:
    """SQLite. Write transactions take turns, so what one reads stays true until it commits."""

    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}") from error
        self._engine = create_engine(
            URL.create("sqlite", database=str(folder / "ledger.sqlite")),
            connect_args={"timeout": 60, "isolation_level": None},
            hide_parameters=True,
            pool_size=16,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        self._clock = clock
        self._writing = threading.Lock()  # SQLite's own lock would be polled for, with sleeps
        self._listening = threading.Lock()
        self._listeners: dict[str, set[Callable[[], object]]] = defaultdict(set)
        self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield Transaction(connection, self._clock())

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._writing, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            tx = Transaction(connection, self._clock())
            yield tx
        with self._listening:
            listeners = [listener for name in tx.wakes for listener in self._listeners.get(name, ())]
        for action in (*listeners, *tx.afterwards):
            action()

    @contextmanager
    def listen(self, name: str, listener: Callable[[], object]) -> Iterator[None]:
        """Only changes made by this process are heard, so a listener also looks for itself from time to time."""
        with self._listening:
            self._listeners[name].add(listener)
        try:
            yield
        finally:
            with self._listening:
                self._listeners[name].discard(listener)
                if not self._listeners[name]:
                    del self._listeners[name]

    def scrub(self) -> None:
        """Deleted rows are overwritten in the database file. This drops their copies in the write-ahead log."""
        with self._writing, self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.write() as tx:
            config.attributes["connection"] = tx.connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InputError(f"the ledger was written by a newer voxlane ({error})") from error


def _configure(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
