"""Steps that repeat on threads of their own."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from .logs import log_fault
from .platform import Platform

REST_SECONDS = 0.1


@dataclass(frozen=True)
class Loop:
    """`step` runs every so many seconds, and at once when the ledger wakes `waker`."""

    step: Callable[[], object]
    seconds: float
    waker: str | None = None


@contextmanager
def repeating(platform: Platform, loops: Sequence[Loop]) -> Iterator[None]:
    stopping = threading.Event()

    def run(loop: Loop, alarm: threading.Event) -> None:
        with platform.ledger.listen(loop.waker, alarm.set) if loop.waker else nullcontext():
            while not stopping.is_set():
                started = time.thread_time()
                try:
                    loop.step()
                except Exception as error:
                    log_fault("a background step failed, and will run again", error)
                    stopping.wait(1)
                # Under load, a short rest lets changes gather, and a step costs little more for many than for one.
                stopping.wait(min(REST_SECONDS, 10 * (time.thread_time() - started)))
                alarm.wait(loop.seconds)
                alarm.clear()

    alarms = [threading.Event() for _ in loops]
    threads = [threading.Thread(target=run, args=pair, daemon=True) for pair in zip(loops, alarms, strict=True)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for alarm in alarms:
            alarm.set()
        join(threads, platform.settings.drain_seconds)


def join(threads: Sequence[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
