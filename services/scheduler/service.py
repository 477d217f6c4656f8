"""The scheduler's loop."""

import time

from ..common.ledger import lanes
from ..common.messages import Message
from ..common.platform import Platform
from .dispatch import dispatch
from .repair import repair


class Scheduler:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._repaired_at = time.monotonic()

    def step(self) -> None:
        """Run whenever the ledger changes, and at least once a second."""
        ledger, bus, settings = self._platform.ledger, self._platform.bus, self._platform.settings
        with ledger.write() as tx:
            if time.monotonic() - self._repaired_at > settings.lease_seconds / 4:
                self._repaired_at = time.monotonic()
                repair(tx, settings, bus.oldest_waiting())
            dispatch(tx)
            outbox = [lane for lane in lanes.every(tx) if lane.job_id and not lane.announced]
        if not outbox:
            return
        # Sent only once the start is committed, and marked only once sent: at least once, whatever dies in between.
        for lane in outbox:
            bus.send(Message("audio", lane.holder_id, lane.job_id, lane.attempt))
        with ledger.write() as tx:
            for lane in outbox:
                lanes.mark_announced(tx, lane.job_id, lane.attempt)
