"""A live stream on a server."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

from anyio.from_thread import start_blocking_portal
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from voxlane.errors import ServerError
from voxlane.live.events import Event, from_message

PACKET_BYTES = 1 << 20  # a larger packet is sent in pieces
CLOSE_SECONDS = 1
PASSING_CODES = ("no_live_lane", "no_live_capacity", "server_stopping", "worker_lost", "not_ready")


class RemoteStream:
    """Made by `Client.live`. Use `run`; or `send` and `end` on one thread, while another iterates over the events.

    Events must be read while audio is sent: the server slows a client that does not read.
    """

    def __init__(self, url: str, authorization: str, start: dict[str, Any]) -> None:
        self._is_done = False
        with ExitStack() as resources:
            # The blocking client of `websockets` cannot receive while a send is held up, which would deadlock.
            self._portal = resources.enter_context(start_blocking_portal())
            self._socket = self._portal.call(_connect, url, authorization)
            resources.callback(self._portal.call, _disconnect, self._socket)
            self._send(json.dumps(start))
            ready = self._receive()
            self._resources = resources.pop_all()
        self.job_id: str = ready["job_id"]
        self.language: str = ready["language"]
        self.warnings: tuple[str, ...] = tuple(ready["warnings"])

    def __enter__(self) -> RemoteStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Without `end`, the server keeps what it has received, and notes that the stream was cut short."""
        self._resources.close()

    def send(self, data: bytes) -> bool:
        """Any number of bytes. False once the stream is over: iterating tells why."""
        return all(self._send(data[start : start + PACKET_BYTES]) for start in range(0, len(data) or 1, PACKET_BYTES))

    def end(self) -> None:
        self._send(json.dumps({"type": "end"}))

    def __iter__(self) -> Iterator[Event]:
        """Until the stream is stored as the job `job_id`. Raises `ServerError` if it ends in any other way."""
        while not self._is_done:
            message = self._receive()
            self._is_done = message["type"] == "done"
            if message["type"] in ("partial", "final"):
                yield from_message(message)

    def run(self, packets: Iterable[bytes]) -> Iterator[Event]:
        """Send each packet as it comes, from another thread, and then end and close the stream."""
        faults: list[BaseException] = []

        def send_all() -> None:
            try:
                all(map(self.send, packets))
            except BaseException as fault:
                faults.append(fault)
            self.end()

        # It may be waiting for a microphone when the stream fails, so nothing waits for it.
        threading.Thread(target=send_all, daemon=True).start()
        with self:
            yield from self
        if faults:
            raise faults[0]

    def _send(self, message: bytes | str) -> bool:
        with suppress(ConnectionClosed, RuntimeError):  # the second is for a stream that has been closed
            self._portal.call(self._socket.send, message)
            return True
        return False

    def _receive(self) -> dict[str, Any]:
        try:
            message: dict[str, Any] = json.loads(self._portal.call(self._socket.recv))
        except ConnectionClosed as error:
            raise ServerError("unreachable", f"the connection was lost ({error})", retry_after=0) from error
        if message["type"] == "error":
            retry_after = 0 if message["code"] in PASSING_CODES else None
            raise ServerError(message["code"], message["detail"], retry_after=retry_after)
        return message


async def _connect(url: str, authorization: str) -> ClientConnection:
    headers = {"Authorization": authorization}
    try:
        # A ping waits behind the audio that the server has yet to hear, so a late answer means nothing.
        return await connect(url, additional_headers=headers, compression=None, ping_timeout=None, max_size=None)
    except (OSError, WebSocketException) as error:
        raise ServerError("unreachable", f"cannot reach {url} ({error})", retry_after=0) from error


async def _disconnect(socket: ClientConnection) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(socket.close(), CLOSE_SECONDS)
    socket.transport.abort()
