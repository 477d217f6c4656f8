"""`voxlane serve`: every service in one process, on SQLite, a folder and the local bus."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial

import filelock

from voxlane.errors import InputError

from .acoustic import service as acoustic
from .chores.runner import ONE_PROCESS, ChoreRunner
from .common.bus import LocalBus
from .common.catalog import LocalCatalog
from .common.ledger import attempts, businesses, chores
from .common.ledger.opening import open_ledger
from .common.logs import configure_logs
from .common.loops import repeating
from .common.objects import FolderStore
from .common.platform import Platform
from .common.settings import Settings
from .common.web import run_app
from .common.worker import working
from .decoder import service as decoder
from .gateway.app import create_app
from .live.service import hosted
from .punct import service as punct
from .scheduler import service as scheduler
from .scheduler.repair import WORKER_LOST, running_jobs
from .vad import service as vad

# Another business waits for at most one part, and a recording spreads over as many cores as it has parts.
PART_SECONDS = 10


@contextmanager
def open_platform(settings: Settings, models: Mapping[str, str]) -> Iterator[Platform]:
    if settings.database_url:
        raise InputError("`voxlane serve` keeps its ledger in --data: unset VOXLANE_DATABASE_URL, or use `voxlane run`")
    # This many parts in flight keep every core busy.
    defaults = {"part_seconds": PART_SECONDS, "parts_in_flight": 2 * settings.threads + 1}
    unset = {name: value for name, value in defaults.items() if name not in settings.model_fields_set}
    settings = settings.model_copy(update=unset | {"pools": {}})
    try:
        with (
            closing(open_ledger(settings)) as ledger,
            filelock.FileLock(settings.data / "serve.lock", blocking=False),
        ):
            objects = FolderStore(settings.data.resolve() / "objects", settings)
            yield Platform(settings, ledger, LocalBus(), objects, LocalCatalog(models))
    except filelock.Timeout as error:
        raise InputError(f"another voxlane server is using {settings.data}") from error


@contextmanager
def run_services(platform: Platform) -> Iterator[None]:
    """Everything but the gateway. On leaving, running jobs go back to the queue with their finished parts."""
    settings, ledger, runner = platform.settings, platform.ledger, ChoreRunner(platform)
    with ledger.write() as tx:
        # The bus died with the last process, and with it all that was in flight.
        chores.take_over(tx)
        for job in running_jobs(tx):
            attempts.fail(tx, job, WORKER_LOST, settings, keep_parts=True)
    with working(platform, [vad.STAGE, acoustic.STAGE, decoder.STAGE, punct.STAGE], yielding=True):
        try:
            loops = [*scheduler.loops(platform), *runner.loops(ONE_PROCESS, runner.run_on_thread)]
            with repeating(platform, loops), hosted(platform):
                yield
        finally:
            with ledger.write() as tx:
                for job in running_jobs(tx):
                    attempts.end(tx, job, "queued", "server_stopped")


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
        run_app(create_app(platform, admin_key(settings), partial(run_services, platform)), host, port)
