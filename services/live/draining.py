"""Letting streams end before a process does."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..common.problems import Problem
from .protocol import STOPPING

STORING_SECONDS = 15  # for streams that had to be stopped to send their last finals and be stored


class OpenStreams:
    def __init__(self) -> None:
        self.draining = False
        self._stops: dict[str, Callable[[Problem], None]] = {}
        self._none = asyncio.Event()
        self._none.set()

    def __contains__(self, job_id: str) -> bool:
        return job_id in self._stops

    @contextmanager
    def holding(self, job_id: str, stop: Callable[[Problem], None]) -> Iterator[None]:
        if self.draining:
            raise Problem(STOPPING.code, STOPPING.detail)
        self._stops[job_id] = stop
        self._none.clear()
        try:
            yield
        finally:
            del self._stops[job_id]
            if not self._stops:
                self._none.set()

    async def drain(self, seconds: float) -> None:
        """Take no new stream, give those that are open `seconds` to end by themselves, and then stop them."""
        self.draining = True
        await self._wait(seconds)
        for stop in list(self._stops.values()):
            stop(STOPPING)
        await self._wait(STORING_SECONDS)

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._none.wait(), seconds)
