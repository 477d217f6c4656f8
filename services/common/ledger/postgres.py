"""The ledger on PostgreSQL, shared by every process of a cluster."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from select import POLLIN, poll
from typing import Any

import psycopg
from sqlalchemy import Connection, bindparam, create_engine, event, exc, func, make_url, select

from voxlane.errors import InputError

from ..problems import Problem, outage
from .database import Kind, Ledger

CHANNEL = "voxlane"
NAMES_A_NOTICE = 200  # a notice holds under 8,000 bytes
NOTICE_GAP_SECONDS = 0.05
BEGIN = {
    "read": "BEGIN ISOLATION LEVEL REPEATABLE READ",
    "write": "BEGIN ISOLATION LEVEL READ COMMITTED",
    "note": "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off",
}
# A connection to a server that has vanished fails within half a minute, and not after TCP's quarter of an hour.
CONNECTION = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "tcp_user_timeout": 30_000}


_NOTIFY = select(func.pg_notify(CHANNEL, bindparam("names")))


def _is_cut(connection: Any) -> bool:
    """A server speaks to an idle connection only to end it, as when it restarts. Looking costs no round trip."""
    watcher = poll()
    watcher.register(connection, POLLIN)
    return bool(watcher.poll(0))


class PostgresLedger(Ledger):
    """A transaction that stands idle for `lease_seconds` is ended, so that a frozen process keeps no locks."""

    def __init__(self, url: str, lease_seconds: float, clock: Callable[[], float] = time.time) -> None:
        if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise InputError("VOXLANE_DATABASE_URL must have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
        address = make_url(url).set(drivername="postgresql+psycopg")
        engine = create_engine(
            address,
            # `_begin` opens transactions itself, which sets their kind without another round trip.
            connect_args={"autocommit": True} | {k: v for k, v in CONNECTION.items() if k not in address.query},
            hide_parameters=True,
            pool_size=8,
            max_overflow=0,
            pool_use_lifo=True,
        )

        def configure(connection: Any, _: object) -> None:
            connection.execute(f"SET idle_in_transaction_session_timeout = {round(1000 * lease_seconds)}")

        event.listen(engine, "connect", configure)
        super().__init__(engine, clock)
        self._closed, self._changed = threading.Event(), threading.Event()
        self._unsent: set[str] = set()
        self._sender = threading.Thread(target=self._send_notices, daemon=True)
        self._hearer = threading.Thread(target=self._hear_notices, daemon=True)
        self._sender.start()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._sender.join()
        if self._hearer.ident:
            self._hearer.join()
        super().close()

    @contextmanager
    def listen(self, name: str, listener: Callable[[], object]) -> Iterator[None]:
        with self._listening:
            if not self._hearer.ident:
                self._hearer.start()
        with super().listen(name, listener):
            yield

    def scrub(self) -> None:
        """Autovacuum does it, in its own time."""

    @contextmanager
    def _begin(self, kind: Kind) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if _is_cut(connection.connection.driver_connection):
                    connection.invalidate()  # the next statement connects again
                if kind != "glance":
                    connection.exec_driver_sql(BEGIN[kind])
                yield connection
                connection.commit()
        except exc.DataError as error:
            raise Problem("invalid_request", "a name or text holds a NUL character, or cannot be stored") from error
        except exc.TimeoutError as error:
            raise outage("the ledger") from error
        except exc.DBAPIError as error:
            if isinstance(error, exc.OperationalError) or error.connection_invalidated:
                raise outage("the ledger") from error
            raise

    def _announce(self, names: Collection[str]) -> None:
        with self._listening:
            self._unsent.update(names)
        self._changed.set()

    def _send_notices(self) -> None:
        """Apart from the changes themselves, because transactions that notify commit one at a time."""
        while self._unsent or not self._closed.is_set():
            self._changed.wait()
            self._changed.clear()
            with self._listening:
                names, self._unsent = list(self._unsent), set()
            with suppress(Problem), self.read(still=False) as tx:
                for start in range(0, len(names), NAMES_A_NOTICE):
                    tx.run(_NOTIFY, {"names": "\n".join(names[start : start + NAMES_A_NOTICE])})
            self._closed.wait(NOTICE_GAP_SECONDS)

    def _hear_notices(self) -> None:
        while not self._closed.is_set():
            with suppress(exc.SQLAlchemyError, psycopg.Error):
                pooled: Any = self._engine.raw_connection()
                with pooled.driver_connection as connection:
                    pooled.detach()
                    connection.execute(f"LISTEN {CHANNEL}")
                    self._wake(list(self._listeners))  # for whatever changed before now
                    while not self._closed.is_set():
                        for notice in connection.notifies(timeout=0.5):
                            self._wake(notice.payload.split("\n"))
            self._closed.wait(1)
