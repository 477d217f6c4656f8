"""What wraps every request: a limit on its body, its metric, and a last answer to whatever goes wrong."""

import time
from contextlib import suppress

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..common.logs import log
from ..common.metrics import REQUEST_SECONDS
from ..common.problems import Problem, as_problem
from .errors import respond

SMALL_BODY_BYTES = 1 << 20


def allow_body(request: Request, limit: int) -> int:
    """Raise the limit, once the caller is known. Returns the length that the request declares, or 0."""
    request.scope["body_limit"] = limit
    declared = int(request.headers.get("content-length", 0))
    check_size(declared, limit, "the request")
    return declared


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise Problem("too_large", f"{what} is over the limit of {limit:,} bytes")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, received, status = time.monotonic(), 0, 0

        async def limited_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received, scope.get("body_limit", SMALL_BODY_BYTES), "the request")
            return message

        async def watched_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                # A browser must not take an upload or a transcript for a page.
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            with suppress(ClientDisconnect):
                await self._app(scope, limited_receive, watched_send)
        except Exception as error:
            log.exception("a request failed")
            if not status:
                await respond(scope["path"], as_problem(error))(scope, receive, watched_send)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            REQUEST_SECONDS.labels(route, status).observe(time.monotonic() - started)
