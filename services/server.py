"""`voxlane serve`: every service in one process, on SQLite, a folder and the local bus."""

import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import filelock
import uvicorn

from voxlane.errors import InputError

from .acoustic import service as acoustic
from .chores import builds, callbacks, erasure
from .chores.runner import ChoreRunner
from .common.bus import LocalBus
from .common.catalog import Catalog
from .common.ledger import attempts, businesses, chores
from .common.ledger.database import SCHEDULER, Ledger
from .common.logs import configure_logs, log
from .common.messages import Topic
from .common.objects import FolderStore
from .common.platform import Platform
from .common.settings import Settings
from .common.worker import Handler, Workers
from .decoder import service as decoder
from .gateway.app import create_app
from .punct import service as punct
from .scheduler.repair import WORKER_LOST, running_jobs
from .scheduler.service import Scheduler
from .vad import service as vad

# The first and last stages can be busy with one long recording for minutes, so they have threads for this many
# businesses at once. The two in between work a part at a time.
BUSINESSES_AT_ONCE = 8
RETENTION_EVERY_SECONDS = 5
DRAIN_SECONDS = 10


@contextmanager
def open_platform(settings: Settings, models: Mapping[str, str]) -> Iterator[Platform]:
    ledger = Ledger(settings.data)
    try:
        with filelock.FileLock(settings.data / "serve.lock", blocking=False):
            objects = FolderStore(settings.data.resolve() / "objects", settings.disk_reserve)
            yield Platform(settings, ledger, LocalBus(), objects, Catalog(models))
    except filelock.Timeout as error:
        raise InputError(f"another voxlane server is using {settings.data}") from error
    finally:
        ledger.close()


@contextmanager
def run_services(platform: Platform) -> Iterator[None]:
    """Everything but the gateway. On leaving, running jobs go back to the queue with their finished parts."""
    settings, ledger = platform.settings, platform.ledger
    with ledger.write() as tx:
        # The bus died with the last process, and with it all that was in flight.
        chores.take_over(tx)
        for job in running_jobs(tx):
            attempts.fail(tx, job, WORKER_LOST, settings, keep_parts=True)

    workers, stopping = Workers(platform), threading.Event()
    alarms: list[threading.Event] = []

    def repeat(step: Callable[[], None], seconds: float, waker: str = "") -> Callable[[], None]:
        alarms.append(alarm := threading.Event())

        def loop() -> None:
            with ledger.listen(waker, alarm.set):
                while not stopping.is_set():
                    try:
                        step()
                    except Exception:
                        log.exception("a background step failed, and will run again")
                        stopping.wait(1)
                    alarm.wait(seconds)
                    alarm.clear()

        return loop

    stages: list[tuple[Topic, Handler, int]] = [
        ("audio", vad.handle, BUSINESSES_AT_ONCE),
        ("speech", acoustic.handle, 1),
        ("encoded", decoder.handle, 1),
        ("words", punct.handle, BUSINESSES_AT_ONCE),
    ]
    loops: list[Callable[[], None]] = [
        *(partial(workers.consume, topic, handle) for topic, handle, n in stages for _ in range(n * settings.threads)),
        repeat(Scheduler(platform).step, min(1, settings.retry_seconds), SCHEDULER),
        repeat(workers.beat, settings.lease_seconds / 4),
        repeat(partial(erasure.apply_retention, platform), RETENTION_EVERY_SECONDS),
        repeat(ChoreRunner(platform, "callback", callbacks.deliver, 64, 8).step, 1, "callback"),
        repeat(ChoreRunner(platform, "sweep", erasure.sweep, 2, 2).step, 1, "sweep"),
        repeat(ChoreRunner(platform, "build", builds.build, 1, 1).step, 1, "build"),
    ]
    threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        platform.bus.close()
        for alarm in alarms:
            alarm.set()
        with ledger.write() as tx:
            for job in running_jobs(tx):
                attempts.end(tx, job, "queued", "server_stopped")
        for thread in threads:
            thread.join(DRAIN_SECONDS)


def admin_key(settings: Settings) -> str:
    """The one in the settings, or else one that is made once and kept where only the server's user can read it."""
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    path = settings.data / "admin.key"
    if not (path.exists() and path.read_text().strip()):
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(businesses.new_secret() + "\n")
    return path.read_text().strip()


def serve(settings: Settings, models: Mapping[str, str], host: str, port: int) -> None:
    configure_logs()
    with open_platform(settings, models) as platform:
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(platform, admin_key(settings), partial(run_services, platform))
        log.info("serving", extra={"host": host, "port": listener.getsockname()[1], "models": list(models)})
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=DRAIN_SECONDS)
        uvicorn.Server(config).run([listener])
