"""One process's share of a topic: polled on a thread of its own, so that no task is too long for the group."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import KafkaError
from kafka.structs import MemberState
from pydantic import TypeAdapter, ValidationError

from ..bus import LocalBus
from ..logs import log, log_fault
from ..messages import Message, Topic
from ..settings import Settings
from .topics import client_settings, topic_name, translated

MESSAGE = TypeAdapter(Message)
POLL_MS = 500  # also the longest that an acknowledgement waits to be committed


@dataclass
class _Partition:
    """Messages finish in any order. What may be committed is the offset of the first that has not."""

    assigned_at: float = field(default_factory=time.time)
    following: int = 0
    committed: int = -1
    unfinished: set[int] = field(default_factory=set)
    owned: bool = True

    @property
    def position(self) -> int:
        return min(self.unfinished, default=self.following)


class Inbox(ConsumerRebalanceListener):  # type: ignore[misc]
    """It fetches all that its partitions hold, which lanes keep small, so that businesses can take turns."""

    def __init__(self, settings: Settings, topic: Topic) -> None:
        self.joined = False
        self._settings, self._topic = settings, topic
        self._queue = LocalBus()
        self._partitions: dict[TopicPartition, _Partition] = {}
        self._places: dict[int, tuple[_Partition, int]] = {}  # of each queued message, by its id()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @contextmanager
    def receive(self, most_per_business: int) -> Iterator[Message | None]:
        while True:
            with self._queue.receive(self._topic, most_per_business) as message:
                if message is None:
                    yield None
                    return
                partition, offset = self._places.pop(id(message))
                if partition.owned:
                    yield message
                    with self._lock:
                        partition.unfinished.remove(offset)
                    return

    def stop(self) -> None:
        self._queue.stop()

    def close(self) -> None:
        self.stop()
        self._closed.set()
        self._thread.join(5)

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        with self._lock:
            self._partitions |= {name: _Partition() for name in assigned if name not in self._partitions}
        log.info("partitions assigned", extra={"topic": self._topic, "count": len(assigned)})

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """Their new owner gets what is unfinished. Work in hand goes on, and the ledger takes the first result."""
        with self._lock:
            for name in revoked:
                self._partitions.pop(name, _Partition()).owned = False

    on_partitions_lost = on_partitions_revoked

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with translated(), closing(self._connect()) as consumer:
                    self._poll(consumer)
            except Exception as error:
                log_fault("the consumer failed, and will start again", error)
                self.joined = False
                self.on_partitions_lost(list(self._partitions))
                self._closed.wait(1)

    def _connect(self) -> KafkaConsumer:
        name = topic_name(self._settings, self._settings.pool, self._topic)
        lease_ms = round(1000 * self._settings.lease_seconds)
        consumer = KafkaConsumer(
            **client_settings(self._settings),
            group_id=name,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            allow_auto_create_topics=False,
            metrics_enabled=False,
            metadata_max_age_ms=lease_ms,  # how soon it learns of a new topic, or of more partitions
            partition_assignment_strategy=[CooperativeStickyAssignor],
            session_timeout_ms=lease_ms // 2,
            heartbeat_interval_ms=min(3000, lease_ms // 10),
            max_poll_interval_ms=lease_ms,
            request_timeout_ms=lease_ms + 5000,  # a broker may hold a join for a whole poll interval
            fetch_max_wait_ms=min(2000, lease_ms // 10),
        )
        consumer.subscribe([name], listener=self)
        return consumer

    def _poll(self, consumer: KafkaConsumer) -> None:
        while not self._closed.is_set():
            for name, records in consumer.poll(POLL_MS).items():
                self._accept(name, records)
            state = consumer.group_metadata().state
            self.joined |= state == MemberState.STABLE  # even with no partition, as when a Pod replaces another
            if state == MemberState.REBALANCING:
                # kafka-python 3.0.13 never finishes a join begun by new metadata if a poll ends in its last step.
                consumer._coordinator.request_rejoin()
            if offsets := self._finished():
                consumer.commit_async(offsets, self._note_commit)
        with suppress(KafkaError):
            consumer.commit(self._finished(again=True), timeout_ms=2000)

    def _accept(self, name: TopicPartition, records: list[Any]) -> None:
        with self._lock:
            if not (partition := self._partitions.get(name)):  # it has just been revoked
                return
            for record in records:
                partition.following = record.offset + 1
                try:
                    message = MESSAGE.validate_json(record.value)
                except ValidationError:  # its lane, if it has one, falls asleep and is reclaimed
                    log.error("a message of an unknown form was passed over", extra={"topic": self._topic})
                    continue
                if message.topic == self._topic and record.offset not in partition.unfinished:
                    message = replace(message, inherited=record.timestamp < 1000 * partition.assigned_at)
                    partition.unfinished.add(record.offset)
                    self._places[id(message)] = partition, record.offset
                    self._queue.send(message)

    def _finished(self, *, again: bool = False) -> dict[TopicPartition, OffsetAndMetadata]:
        with self._lock:
            moved = {
                name: one
                for name, one in self._partitions.items()
                if one.following and (again or one.position != one.committed)
            }
            for partition in moved.values():
                partition.committed = partition.position
            return {name: OffsetAndMetadata(partition.committed, "", -1) for name, partition in moved.items()}

    def _note_commit(self, offsets: Collection[TopicPartition], outcome: object) -> None:
        if isinstance(outcome, Exception):  # as during a rebalance: the next turn commits them again
            with self._lock:
                for name in offsets:
                    self._partitions.get(name, _Partition()).committed = -1
