"""The ledger as one file, for `voxlane serve`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event

from voxlane.errors import InputError

from .database import Kind, Ledger


class SqliteLedger(Ledger):
    """Write transactions take turns, so nothing needs locking. Only this process's changes are heard."""

    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}") from error
        engine = create_engine(
            URL.create("sqlite", database=str(folder / "ledger.sqlite")),
            connect_args={"timeout": 60, "isolation_level": None},
            hide_parameters=True,
            pool_size=16,
            max_overflow=-1,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, clock)
        self._writing = threading.Lock()  # SQLite's own lock would be polled for, with sleeps

    def scrub(self) -> None:
        """Deleted rows are overwritten in the database file. This drops their copies in the write-ahead log."""
        with self._writing, self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _begin(self, kind: Kind) -> Iterator[Connection]:
        writing = kind in ("note", "write")
        with self._writing if writing else nullcontext(), self._engine.begin() as connection:
            if writing:
                connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if kind == 'write' else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection


def _configure(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
