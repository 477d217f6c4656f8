"""CPU time by stage, summed over threads."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

STAGES = ("audio", "vad", "acoustic", "decoder", "text")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.thread_time()
        try:
            yield
        finally:
            with self._lock:
                self.seconds[stage] += time.thread_time() - started
