"""Chores on Celery. Redis carries only the ids of claimed ones, so losing it delays them by a lease and loses none."""

import os
import signal
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from celery.worker import state
from kombu.exceptions import OperationalError

from ..common.loops import repeating
from ..common.platform import Platform
from ..common.problems import outage
from .runner import ChoreRunner, Limits

# Over all replicas, each of which has threads for the lot.
LIMITS: Limits = {"callback": (256, 64), "sweep": (32, 32), "build": (4, 1)}


@contextmanager
def celery_chores(platform: Platform) -> Iterator[None]:
    settings, runner = platform.settings, ChoreRunner(platform)
    assert settings.redis_url
    app = Celery("voxlane", broker=settings.redis_url.get_secret_value())
    app.conf.update(
        task_default_queue=f"{settings.kafka_prefix}.chores",
        task_ignore_result=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_timeout": 30, "socket_connect_timeout": 10},
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )

    def run(chore_id: int, ticket: int) -> None:
        runner.run(chore_id, ticket)

    task = app.task(run, name="voxlane.chore")

    def send(chore_id: int, ticket: int) -> None:
        try:
            task.delay(chore_id, ticket)
        except OperationalError as error:
            raise outage("Redis") from error

    worker = app.WorkController(
        hostname=f"{uuid.uuid4().hex[:8]}@{socket.gethostname()}",
        pool_cls="threads",
        concurrency=sum(most for most, _ in LIMITS.values()),
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )

    def work() -> None:
        try:
            worker.start()
        finally:
            if state.should_stop is None:  # it has given up, and the process must not pass for healthy
                os.kill(os.getpid(), signal.SIGTERM)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    with repeating(platform, runner.loops(LIMITS, send)):
        try:
            yield
        finally:
            state.should_stop = 0  # the exit status, and what Celery's own signal handler sets
            thread.join(settings.drain_seconds)
