"""Running a live worker: as a service of a cluster, or inside `voxlane serve`."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import FastAPI

from voxlane.errors import InputError

from ..common import probes
from ..common.ledger import live
from ..common.platform import Platform
from ..common.web import lifespan, listen, make_server
from ..gateway import errors
from .protocol import PATH, limit_buffers
from .settings import read_live_settings
from .worker import Worker


def run(platform: Platform, host: str, port: int) -> None:
    from voxlane.search.beam import load_kernels  # `voxlane serve` loads Numba only if it comes to need it

    settings = read_live_settings()
    if not settings.host and host in ("0.0.0.0", "::", ""):
        raise InputError("set VOXLANE_LIVE_HOST to the address at which gateways reach this worker")
    load_kernels()
    limit_buffers(listener := listen(host, port))
    worker = Worker(platform, settings, settings.host or host, listener.getsockname()[1])
    app = _app(worker, FastAPI(lifespan=lifespan(worker.registered), openapi_url=None))
    app.state.platform = platform
    app.include_router(probes.router)
    errors.install(app)
    make_server(app).run([listener])


@contextmanager
def hosted(platform: Platform) -> Iterator[None]:
    """On a thread and a loopback port of its own, so that the gateway reaches it as it would in a cluster."""
    with platform.ledger.write() as tx:
        live.remove_workers(tx)  # of the last process
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        limit_buffers(listener)
        worker = Worker(platform, read_live_settings(), *listener.getsockname())
        server = make_server(_app(worker, FastAPI(openapi_url=None)))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        with worker.registered():
            thread.start()
            try:
                yield
            finally:
                server.should_exit = True
                thread.join()


def _app(worker: Worker, app: FastAPI) -> FastAPI:
    app.add_api_websocket_route(PATH, worker.serve)
    app.state.drain = worker.drain
    return app
