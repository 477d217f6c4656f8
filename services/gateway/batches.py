"""Taking requests to the ledger together. A round trip costs far more than one more row in it."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from fastapi.concurrency import run_in_threadpool

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")

MOST = 200


class Batches(Generic[Key, Item, Result]):
    """A call goes at once, unless one with its key is under way. Those that gather meanwhile go next, as one.

    `work` runs on a thread, and has all its effects or none. If it fails, each item is tried alone.
    """

    def __init__(self, work: Callable[[Key, Sequence[Item]], Sequence[Result]]) -> None:
        self._work = work
        self._waiting: dict[Key, list[tuple[Item, asyncio.Future[Result]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the event loop does not keep them alive

    async def __call__(self, key: Key, item: Item) -> Result:
        if key not in self._waiting:
            self._waiting[key] = []
            self._tasks.add(task := asyncio.create_task(self._drain(key)))
            task.add_done_callback(self._tasks.discard)
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting[key].append((item, answer))
        return await asyncio.shield(answer)

    async def _drain(self, key: Key) -> None:
        while batch := self._waiting[key][:MOST]:
            del self._waiting[key][:MOST]
            await self._answer(key, batch)
        del self._waiting[key]

    async def _answer(self, key: Key, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await run_in_threadpool(self._work, key, [item for item, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                await asyncio.gather(*(self._answer(key, [one]) for one in batch))
            return
        for (_, answer), result in zip(batch, results, strict=True):
            answer.set_result(result)
