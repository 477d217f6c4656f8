"""The bus between the stages of one process."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from .messages import Message, Topic


class LocalBus:
    """Holds only work in flight, which the ledger can send again. Within a topic, businesses take turns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._arrived: dict[Topic, threading.Condition] = defaultdict(lambda: threading.Condition(self._lock))
        self._queues: dict[Topic, dict[int, deque[tuple[float, Message]]]] = defaultdict(dict)
        self._in_hand: Counter[tuple[Topic, int]] = Counter()
        self._served_at: dict[tuple[Topic, int], float] = {}
        self._closed = False

    def send(self, message: Message) -> None:
        with self._lock:
            self._queues[message.topic].setdefault(message.business_id, deque()).append((time.time(), message))
            self._arrived[message.topic].notify()

    @contextmanager
    def receive(self, topic: Topic, most_per_business: int) -> Iterator[Message | None]:
        """The next message of the business that was served longest ago, or None once the bus is closed."""
        with self._lock:
            queues = self._queues[topic]

            def ready() -> list[int]:
                return [business for business in queues if self._in_hand[topic, business] < most_per_business]

            self._arrived[topic].wait_for(lambda: self._closed or ready())
            message = None
            if not self._closed:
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

    def oldest_waiting(self) -> float | None:
        """When the oldest message that no worker has taken was sent."""
        with self._lock:
            return min((queue[0][0] for topic in self._queues.values() for queue in topic.values()), default=None)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for condition in self._arrived.values():
                condition.notify_all()
