"""`voxlane run` and `voxlane cluster`. They read their settings from the environment."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from voxlane.cli.recognition import PATH
from voxlane.errors import InputError

if TYPE_CHECKING:
    from voxlane.services.common.ledger.database import Ledger
    from voxlane.services.common.s3 import S3Store
    from voxlane.services.common.settings import Settings

SERVICES = ("gateway", "scheduler", "vad", "acoustic", "decoder", "punct", "live", "chores")
FOLLOW_SECONDS = 5


def _settings(*required: str) -> Settings:
    from voxlane.services.common.settings import read_settings

    if not find_spec("kafka"):
        raise InputError('this needs the cluster extra: pip install ".[cluster]"')
    settings = read_settings()
    settings.require(*required)
    return settings


@contextmanager
def ledger_and_store() -> Iterator[tuple[Ledger, S3Store]]:
    settings = _settings("database_url", "s3_bucket")

    from voxlane.services.cluster.opening import open_store
    from voxlane.services.common.ledger.opening import open_ledger

    with closing(open_ledger(settings)) as ledger, open_store(settings) as objects:
        yield ledger, objects


@click.command()
@click.argument("service", type=click.Choice(SERVICES))
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="Of its probes too.")
def run(service: str, host: str, port: int) -> None:
    """Run one service of a cluster."""
    settings = _settings()

    from voxlane.services.cluster.run import run

    run(service, settings, host, port)


@click.group()
def cluster() -> None:
    """Prepare a cluster's servers. Each command may be run again."""


@cluster.command()
def migrate() -> None:
    """Make or upgrade the ledger's tables."""
    from voxlane.services.common.ledger.opening import connect

    with closing(connect(_settings("database_url"))) as ledger:
        ledger.migrate()


@cluster.command()
def topics() -> None:
    """Make every pool's Kafka topics, or add partitions to them."""
    settings = _settings("kafka_servers")

    from voxlane.services.common.kafka.topics import create_topics

    create_topics(settings)


@cluster.command()
def bucket() -> None:
    """Make the bucket, if it is missing."""
    settings = _settings()

    from voxlane.services.cluster.opening import open_store

    with open_store(settings) as objects:
        objects.create()


@cluster.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--follow", is_flag=True, help="Keep it so, until stopped.")
@click.option("--instances", type=click.IntRange(1), default=1, show_default=True, help="Of each model: one a core.")
def repository(folder: Path, follow: bool, instances: int) -> None:
    """Write the published models into DIR, as Triton's model repository."""
    with ledger_and_store() as (ledger, objects):
        from voxlane.services.cluster.models import Mirror
        from voxlane.services.common.ledger.models import MODELS
        from voxlane.services.common.logs import configure_logs, log_fault

        configure_logs()
        mirror, changed = Mirror(ledger, objects, folder, instances), threading.Event()
        mirror.step()
        if not follow:
            return
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with ledger.listen(MODELS, changed.set):
            while True:
                changed.wait(FOLLOW_SECONDS)
                changed.clear()
                try:
                    mirror.step()
                except Exception as error:
                    log_fault("the repository could not be brought up to date", error)
