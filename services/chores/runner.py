"""Running the ledger's chores on threads of this process."""

import threading
from collections import Counter
from collections.abc import Callable

from tenacity import Retrying, wait_fixed

from ..common.ledger import chores
from ..common.ledger.database import Record
from ..common.logs import log
from ..common.platform import Platform

# Returns the seconds after which to run it again, or None when it is done.
Task = Callable[[Platform, Record], float | None]

FAULT_DELAY_SECONDS = 10


class ChoreRunner:
    """One business may take only some of the threads, so that its dead endpoint delays nobody else's callbacks."""

    def __init__(self, platform: Platform, kind: chores.Kind, task: Task, threads: int, per_business: int) -> None:
        self._platform = platform
        self._kind = kind
        self._task = task
        self._threads = threads
        self._per_business = per_business
        self._busy: Counter[int] = Counter()
        self._lock = threading.Lock()

    def step(self) -> None:
        """Start every chore that is due, as far as there are threads."""
        while self._busy.total() < self._threads:
            with self._lock:
                full = [business for business, count in self._busy.items() if count >= self._per_business]
            with self._platform.ledger.write() as tx:
                if not (chore := chores.next_due(tx, self._kind, full)):
                    return
                chores.claim(tx, chore)
            with self._lock:
                self._busy[chore.business_id] += 1
            threading.Thread(target=self._run, args=(chore,), daemon=True).start()

    def _run(self, chore: Record) -> None:
        try:
            again = self._task(self._platform, chore)
        except Exception:
            log.exception("a chore failed", extra={"kind": chore.kind, "subject": chore.subject})
            again = FAULT_DELAY_SECONDS * min(chore.tries + 1, 60)
        with self._lock:
            self._busy[chore.business_id] -= 1
        # A claim that cannot be given back, on a full disk, would otherwise stay until the next restart.
        for attempt in Retrying(wait=wait_fixed(FAULT_DELAY_SECONDS)):
            with attempt, self._platform.ledger.write() as tx:
                tx.wakes.add(self._kind)
                if again is None:
                    chores.remove(tx, chore.id)
                else:
                    chores.postpone(tx, chore.id, again)
