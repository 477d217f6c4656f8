"""Serving an app on a port until SIGTERM."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI

from voxlane.errors import InputError

from .logs import log

REQUEST_DRAIN_SECONDS = 10


def lifespan(
    services: Callable[[], AbstractContextManager[Any]],
) -> Callable[[FastAPI], AbstractAsyncContextManager[None]]:
    """`services` runs for as long as the app does."""

    @asynccontextmanager
    async def run(_: FastAPI) -> AsyncIterator[None]:
        with services():
            yield

    return run


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info("serving", extra={"host": host, "port": listener.getsockname()[1]})
    return listener


class _DrainingServer(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn cuts every WebSocket at once, so an app that has any may first see them out."""
        app: Any = self.config.app
        if drain := getattr(app.state, "drain", None):
            await drain()
        await super().shutdown(sockets)


def make_server(app: FastAPI) -> uvicorn.Server:
    # The pong of a client that is being slowed would queue up behind its audio. Streams have an idle limit instead.
    streams: dict[str, Any] = {"ws_ping_timeout": None, "ws_per_message_deflate": False}
    return _DrainingServer(
        uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=REQUEST_DRAIN_SECONDS, **streams
        )
    )


def run_app(app: FastAPI, host: str, port: int) -> None:
    make_server(app).run([listen(host, port)])
