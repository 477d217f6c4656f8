"""Claiming the ledger's chores, and running them. Between the two lies a thread's start, or Celery."""

import threading
from collections.abc import Callable, Mapping
from functools import partial

from ..common.ledger import chores
from ..common.ledger.database import Record
from ..common.logs import log_fault
from ..common.loops import Loop
from ..common.platform import Platform
from . import builds, callbacks, erasure

# Each returns the seconds after which to run it again, or None when it is done.
TASKS: dict[chores.Kind, Callable[[Platform, Record], float | None]] = {
    "callback": callbacks.deliver,
    "sweep": erasure.sweep,
    "build": builds.build,
}
# How many of a kind may be in progress, and how many of one business's: its dead endpoint must delay nobody else.
Limits = Mapping[chores.Kind, tuple[int, int]]
ONE_PROCESS: Limits = {"callback": (64, 8), "sweep": (2, 2), "build": (1, 1)}

FAULT_DELAY_SECONDS = 10
RETENTION_EVERY_SECONDS = 5


class ChoreRunner:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._lease_seconds = platform.settings.lease_seconds
        self._in_hand: dict[int, Record] = {}  # by thread

    def loops(self, limits: Limits, start: Callable[[int, int], object]) -> list[Loop]:
        """`start` has `run` called somewhere, with the same arguments."""

        def claim(kind: chores.Kind) -> None:
            with self._platform.ledger.read(still=False) as tx:
                if not chores.any_due(tx, kind):
                    return
            with self._platform.ledger.write(durable=False) as tx:
                claimed = chores.claim(tx, kind, *limits[kind], self._lease_seconds)
            for chore in claimed:
                start(chore.id, chore.ticket)

        return [
            *(Loop(partial(claim, kind), 1, kind) for kind in TASKS),
            Loop(self._beat, self._lease_seconds / 4),
            Loop(partial(erasure.apply_retention, self._platform), RETENTION_EVERY_SECONDS),
        ]

    def run_on_thread(self, chore_id: int, ticket: int) -> None:
        threading.Thread(target=self.run, args=(chore_id, ticket), daemon=True).start()

    def run(self, chore_id: int, ticket: int) -> None:
        try:
            with self._platform.ledger.write(durable=False) as tx:
                chore = chores.begin(tx, chore_id, ticket, self._lease_seconds)
            if chore:
                self._finish(chore, self._attempt(chore))
        except Exception as error:  # its claim will lapse
            log_fault("the ledger cannot be written", error)

    def _attempt(self, chore: Record) -> float | None:
        self._in_hand[threading.get_ident()] = chore
        try:
            return TASKS[chore.kind](self._platform, chore)
        except Exception as error:
            log_fault("a chore failed", error, kind=chore.kind, subject=chore.subject)
            return float(FAULT_DELAY_SECONDS * min(chore.tries, 60))
        finally:
            del self._in_hand[threading.get_ident()]

    def _finish(self, chore: Record, again: float | None) -> None:
        with self._platform.ledger.write(durable=False) as tx:
            tx.wakes.add(chore.kind)
            if again is None:
                chores.remove(tx, chore.id)
            else:
                chores.postpone(tx, chore, again)

    def _beat(self) -> None:
        for chore in list(self._in_hand.values()):
            with self._platform.ledger.write(durable=False) as tx:
                chores.extend(tx, chore, self._lease_seconds)
