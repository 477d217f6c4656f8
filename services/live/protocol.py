"""What passes between a gateway and a live worker.

The gateway sends an `Order`, then audio, then `END` or an error, which is why the stream is to stop. The worker sends
the messages of the public protocol, and `ALIVE` between them. Neither side relies on WebSocket pings, which wait
behind the audio of a client that is being slowed.
"""

import asyncio
import json
from contextlib import suppress
from socket import SO_RCVBUF, SO_SNDBUF, SOL_SOCKET
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from voxlane.live.pcm import PcmFormat

from ..common.problems import Problem

PATH = "/streams"
BUFFER_BYTES = 1 << 16
END, ALIVE = '{"type": "end"}', '{"type": "alive"}'
CUT_OFF = Problem("cancelled", "the connection was lost before `end`")
STOPPING = Problem("server_stopping", "the server is stopping; open a new stream to go on")
WORKER_LOST = Problem("worker_lost", "the live worker stopped; the finals so far are kept")


class Order(BaseModel):
    business_id: int
    job: dict[str, Any]  # columns of the job's row
    pcm: PcmFormat
    chunk_seconds: float
    partials: bool
    vad: dict[str, float]


def limit_buffers(socket: Any) -> None:
    """Left alone, the kernel would hold minutes of a fast client's audio, and an order to stop would wait behind it."""
    for buffer in (SO_RCVBUF, SO_SNDBUF):
        socket.setsockopt(SOL_SOCKET, buffer, BUFFER_BYTES)


def dumps(message: dict[str, Any]) -> str:
    return json.dumps(message, ensure_ascii=False)


def error_message(problem: Problem, job_id: str | None = None) -> str:
    detail = problem.detail.encode(errors="replace").decode()
    return dumps({"type": "error", "code": problem.code, "detail": detail} | ({"job_id": job_id} if job_id else {}))


class Peer:
    """A WebSocket that has been accepted. A peer that stands still for `patience` seconds is given up."""

    def __init__(self, socket: WebSocket, patience: float) -> None:
        self.stalled = asyncio.Event()
        self.idle = Problem("idle_timeout", f"nothing was sent, or nothing read, for {patience:g} s")
        self._socket, self._patience = socket, patience
        self._is_gone = False

    async def receive(self, seconds: float | None = None) -> bytes | str | Problem:
        """The next message, or why there will be none."""
        try:
            async with asyncio.timeout(seconds or self._patience):
                message = await self._socket.receive()
        except TimeoutError:
            return self.idle
        if message["type"] == "websocket.disconnect":
            return CUT_OFF
        data: bytes | str = message["text"] if message.get("bytes") is None else message["bytes"]
        return data

    async def send(self, text: str) -> None:
        """Waits for a slow reader. Once the peer is gone this does nothing, so what it did send is still heard out."""
        if self._is_gone:
            return
        try:
            async with asyncio.timeout(self._patience):
                await self._socket.send_text(text)
        except TimeoutError:
            self._is_gone = True
            self.stalled.set()
        except (WebSocketDisconnect, RuntimeError):  # the second is for a socket that is already closed
            self._is_gone = True

    async def close(self, code: int = 1000) -> None:
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):
            async with asyncio.timeout(1):
                await self._socket.close(code)
