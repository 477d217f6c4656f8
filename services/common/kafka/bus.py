"""The bus on Kafka. Each client connects when it is first needed, so a gateway needs no Kafka at all."""

import threading
from contextlib import AbstractContextManager
from functools import cached_property

from kafka import KafkaProducer

from ..messages import Message, Topic
from ..settings import Settings
from .inbox import MESSAGE, Inbox
from .progress import Progress
from .topics import client_settings, topic_name, translated


class KafkaBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._progress = Progress(settings)
        self._inboxes: dict[Topic, Inbox] = {}
        self._lock = threading.Lock()

    def send(self, *messages: Message) -> None:
        """Without a key, so that one recording's parts spread over all partitions."""
        with translated():
            sent = [
                self._producer.send(topic_name(self._settings, message.pool, message.topic), MESSAGE.dump_json(message))
                for message in messages
            ]
            for future in sent:
                future.get()

    def receive(self, topic: Topic, most_per_business: int) -> AbstractContextManager[Message | None]:
        return self.inbox(topic).receive(most_per_business)

    def inbox(self, topic: Topic) -> Inbox:
        with self._lock:
            if topic not in self._inboxes:
                self._inboxes[topic] = Inbox(self._settings, topic)
            return self._inboxes[topic]

    def reached(self) -> dict[str, float]:
        with translated():
            return self._progress.reached()

    def stop(self) -> None:
        for inbox in self._inboxes.values():
            inbox.stop()

    def close(self) -> None:
        """Commit what has been acknowledged, and leave the groups."""
        for inbox in self._inboxes.values():
            inbox.close()
        self._progress.close()
        if "_producer" in vars(self):
            self._producer.close(timeout=1)

    @cached_property
    def _producer(self) -> KafkaProducer:
        # It is idempotent, and waits for all in-sync replicas, by default.
        return KafkaProducer(
            **client_settings(self._settings),
            allow_auto_create_topics=False,
            metrics_enabled=False,
            max_block_ms=10_000,
        )
