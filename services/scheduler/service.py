"""The scheduler's loop. Any number may run: they take turns at the ledger."""

import time

from ..common.ledger import lanes, live
from ..common.ledger.database import SCHEDULER
from ..common.loops import Loop
from ..common.messages import Message
from ..common.platform import Platform
from .dispatch import dispatch
from .repair import repair


def loops(platform: Platform) -> list[Loop]:
    ledger, bus, settings = platform.ledger, platform.bus, platform.settings

    def announce(messages: list[Message]) -> None:
        # Sent only once the start is committed, and marked only once sent: at least once, whatever dies in between.
        if messages:
            bus.send(*messages)
            with ledger.write(durable=False) as tx:
                lanes.touch(tx, ((message.job_id, message.attempt) for message in messages))

    def start_jobs() -> None:
        with ledger.write() as tx:
            started = dispatch(tx, settings)
        announce(started)

    patient_until = 0.0

    def repair_lanes() -> None:
        nonlocal patient_until
        # Workers could not show life while the ledger or the bus was away, so they get a lease to do it again.
        patient = time.monotonic() < patient_until
        try:
            reached = bus.reached()
            with ledger.write() as tx:
                unsent = repair(tx, settings, dict.fromkeys(reached, 0) if patient else reached)
            if not patient:
                with ledger.write() as tx:
                    live.repair(tx, settings)
        except Exception:
            patient_until = time.monotonic() + settings.lease_seconds
            raise
        announce(unsent)

    return [Loop(start_jobs, min(1, settings.retry_seconds), SCHEDULER), Loop(repair_lanes, settings.lease_seconds / 4)]
