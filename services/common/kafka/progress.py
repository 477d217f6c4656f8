"""How far each pool's workers have come, which tells a job that waits in a topic from one that is lost."""

import time

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition

from ..metrics import TOPIC_LAG
from ..settings import Settings
from .topics import client_settings, pool_topics

Offsets = dict[TopicPartition, int]


class Progress:
    """It notes where a pool's partitions end. Once all of that is committed, the pool has reached the note's time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: KafkaAdminClient | None = None
        self._pools = pool_topics(settings)
        self._reached = dict.fromkeys(self._pools, 0.0)
        self._notes: dict[str, tuple[float, Offsets]] = {}

    def reached(self) -> dict[str, float]:
        now = time.time()
        done, ends = self._read([name for names in self._pools.values() for name in names])
        for pool, names in self._pools.items():
            latest = now, {partition: end for partition, end in ends.items() if partition.topic in names}
            for at, noted in (self._notes.pop(pool, latest), latest):
                # A topic that was made anew can end before the note.
                if any(
                    done[partition] < min(end, ends[partition]) for partition, end in noted.items() if partition in ends
                ):
                    self._notes[pool] = at, noted
                    break
                self._reached[pool] = at
            for name in names:
                lag = sum(
                    max(0, end - done[partition]) for partition, end in latest[1].items() if partition.topic == name
                )
                TOPIC_LAG.labels(pool, name.rpartition(".")[2]).set(lag)
        return dict(self._reached)

    def close(self) -> None:
        if self._admin:
            self._admin.close()

    def _read(self, names: list[str]) -> tuple[Offsets, Offsets]:
        """Each partition's first offset that is still to be worked on, and its end."""
        admin = self._admin = self._admin or KafkaAdminClient(**client_settings(self._settings))
        partitions = [
            TopicPartition(topic["name"], partition["partition_index"])
            for topic in admin.describe_topics(names)
            for partition in topic["partitions"]
        ]
        starts, ends = (
            {
                name: found.offset
                for name, found in admin.list_partition_offsets(dict.fromkeys(partitions, spec)).items()
            }
            for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        committed = {
            name: at.offset for group in admin.list_group_offsets(names).values() for name, at in group.items()
        }
        return {name: max(start, committed.get(name, 0)) for name, start in starts.items()}, ends
