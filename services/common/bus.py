"""The bus between the stages, and its form within one process."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from .messages import Message, Topic
from .settings import SHARED_POOL


class Bus(Protocol):
    """Holds only work in flight, which the ledger can send again. Within a topic, businesses take turns."""

    def send(self, *messages: Message) -> None:
        """Returns once the bus has them."""

    def receive(self, topic: Topic, most_per_business: int) -> AbstractContextManager[Message | None]:
        """The next message of the business served longest ago, or None after `stop`. Leaving acknowledges it."""

    def reached(self) -> dict[str, float]:
        """For each pool, a time such that workers have taken every message that was sent before it."""

    def stop(self) -> None:
        """Hand out no more messages."""


class LocalBus:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._arrived: dict[Topic, threading.Condition] = defaultdict(lambda: threading.Condition(self._lock))
        self._queues: dict[Topic, dict[int, deque[tuple[float, Message]]]] = defaultdict(dict)
        self._in_hand: Counter[tuple[Topic, int]] = Counter()
        self._served_at: dict[tuple[Topic, int], float] = {}
        self._stopped = False

    def send(self, *messages: Message) -> None:
        with self._lock:
            for message in messages:
                self._queues[message.topic].setdefault(message.business_id, deque()).append((time.time(), message))
                self._arrived[message.topic].notify()

    @contextmanager
    def receive(self, topic: Topic, most_per_business: int) -> Iterator[Message | None]:
        with self._lock:
            queues = self._queues[topic]

            def ready() -> list[int]:
                return [business for business in queues if self._in_hand[topic, business] < most_per_business]

            self._arrived[topic].wait_for(lambda: self._stopped or ready())
            message = None
            if not self._stopped:
                business = min(ready(), key=lambda business: self._served_at.get((topic, business), 0))
                _, message = queues[business].popleft()
                if not queues[business]:
                    del queues[business]
                self._in_hand[topic, business] += 1
                self._served_at[topic, business] = time.monotonic()
        try:
            yield message
        finally:
            if message:
                with self._lock:
                    self._in_hand[topic, message.business_id] -= 1
                    self._arrived[topic].notify()

    def reached(self) -> dict[str, float]:
        with self._lock:
            firsts = [queue[0][0] for topic in self._queues.values() for queue in topic.values()]
            return {SHARED_POOL: min(firsts, default=time.time())}

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for condition in self._arrived.values():
                condition.notify_all()
