"""Reaching Kafka, and each pool's topics. A topic's one consumer group has the topic's name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from voxlane.errors import InputError

from ..messages import TOPICS, Topic
from ..problems import outage
from ..settings import SHARED_POOL, Settings


def topic_name(settings: Settings, pool: str, topic: Topic) -> str:
    return f"{settings.kafka_prefix}.{pool}.{topic}"


def pool_topics(settings: Settings) -> dict[str, list[str]]:
    return {pool: [topic_name(settings, pool, topic) for topic in TOPICS] for pool in (SHARED_POOL, *settings.pools)}


def client_settings(settings: Settings) -> dict[str, Any]:
    files = {"cafile": settings.kafka_ca_file, "certfile": settings.kafka_cert_file, "keyfile": settings.kafka_key_file}
    return {
        "bootstrap_servers": settings.kafka_servers,
        "client_id": "voxlane",
        "reconnect_backoff_max_ms": 2000,
        "security_protocol": settings.kafka_security,
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
    } | {f"ssl_{name}": str(path) for name, path in files.items() if path}


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise outage(f"Kafka ({type(error).__name__})") from error


def check_topics(settings: Settings) -> None:
    """Sending to one that is missing would hold up every pool's jobs."""
    with translated(), closing(KafkaAdminClient(**client_settings(settings))) as admin:
        if missing := {name for names in pool_topics(settings).values() for name in names} - set(admin.list_topics()):
            raise InputError(f"Kafka has no topic {min(missing)}: run `voxlane cluster topics`")


def create_topics(settings: Settings) -> None:
    """Make those that are missing, and add partitions to those with too few. Kafka cannot take any away."""
    names = [name for names in pool_topics(settings).values() for name in names]
    shape = {"num_partitions": settings.kafka_partitions, "replication_factor": settings.kafka_replicas or -1}
    try:
        with closing(KafkaAdminClient(**client_settings(settings))) as admin:
            if missing := set(names) - set(admin.list_topics()):
                admin.create_topics(dict.fromkeys(missing, shape), wait_for_metadata=True)
            sizes = {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(names)}
            if small := [name for name in names if sizes[name] < settings.kafka_partitions]:
                admin.create_partitions(dict.fromkeys(small, settings.kafka_partitions))
    except KafkaError as error:
        raise InputError(f"the topics cannot be made: {error}") from error
