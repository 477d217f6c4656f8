"""`voxlane run`: one service of a cluster. Each imports only what it runs, so that a new Pod is soon at work."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from fastapi import FastAPI

from ..common import probes
from ..common.kafka.bus import KafkaBus
from ..common.kafka.topics import check_topics
from ..common.ledger.opening import open_ledger
from ..common.logs import configure_logs
from ..common.loops import repeating
from ..common.platform import Platform
from ..common.problems import outage
from ..common.settings import Settings
from ..common.web import lifespan, run_app
from ..common.worker import Stage, working
from ..gateway import errors
from .models import PublishedCatalog
from .opening import open_store

# What each needs, beside the ledger and the bucket.
NEEDS = {
    "gateway": ["admin_key"],
    "scheduler": ["kafka_servers"],
    "vad": ["kafka_servers"],
    "acoustic": ["kafka_servers", "triton_address"],
    "decoder": ["kafka_servers", "triton_address"],
    "punct": ["kafka_servers"],
    "live": [],
    "chores": ["redis_url"],
}


def run(service: str, settings: Settings, host: str, port: int) -> None:
    settings.require("database_url", "s3_bucket", *NEEDS[service])
    configure_logs()
    with ExitStack() as stack:
        ledger = stack.enter_context(closing(open_ledger(settings)))
        objects = stack.enter_context(open_store(settings))
        objects.check()
        bus = KafkaBus(settings)
        triton_address = settings.triton_address if "triton_address" in NEEDS[service] else None
        catalog = PublishedCatalog(ledger, objects, triton_address)
        platform = Platform(settings, ledger, bus, objects, catalog)
        if service in ("gateway", "live"):
            stack.enter_context(repeating(platform, [catalog.refreshing]))
        if service == "live":
            import_module("..live.service", __package__).run(platform, host, port)
        else:
            run_app(_app(service, platform, bus), host, port)


def _app(service: str, platform: Platform, bus: KafkaBus) -> FastAPI:
    if service == "gateway":
        from ..gateway.app import create_app

        assert platform.settings.admin_key
        app = create_app(platform, platform.settings.admin_key.get_secret_value(), ExitStack)
        app.state.checks = [partial(platform.catalog.named, None)]
        return app
    if service == "scheduler":
        check_topics(platform.settings)
        return _probed(platform, partial(_scheduling, platform, bus))
    if service == "chores":
        from ..chores.queue import celery_chores

        return _probed(platform, partial(celery_chores, platform))
    stage: Stage = import_module(f"..{service}.service", __package__).STAGE

    def joined() -> None:
        if not bus.inbox(stage.topic).joined:
            raise outage("Kafka")

    return _probed(platform, partial(_working, platform, bus, stage), joined)


@contextmanager
def _scheduling(platform: Platform, bus: KafkaBus) -> Iterator[None]:
    from ..scheduler.autoscaler.service import autoscaling
    from ..scheduler.service import loops

    with closing(bus), autoscaling(platform), repeating(platform, loops(platform)):
        yield


@contextmanager
def _working(platform: Platform, bus: KafkaBus, stage: Stage) -> Iterator[None]:
    with closing(bus), working(platform, [stage]):
        yield


def _probed(
    platform: Platform, work: Callable[[], AbstractContextManager[Any]], *checks: Callable[[], None]
) -> FastAPI:
    app = FastAPI(lifespan=lifespan(work), openapi_url=None)
    app.state.platform, app.state.checks = platform, checks
    app.include_router(probes.router)
    errors.install(app)
    return app
