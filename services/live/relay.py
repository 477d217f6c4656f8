"""The gateway's end of a stream: passing messages both ways, each only as fast as its reader takes them."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from voxlane.live.pcm import STEP_SECONDS

from ..common.ledger import live
from ..common.ledger.database import Record
from ..common.logs import log, log_fault
from ..common.platform import Platform
from ..common.problems import Problem
from .pieces import conclude
from .protocol import ALIVE, END, PATH, STOPPING, WORKER_LOST, Order, Peer, error_message, limit_buffers

CONNECT_SECONDS = 3
PACKET_BYTES = 1 << 16  # a larger packet is passed on in pieces
STORING_SECONDS = 1  # that the news of a lost worker waits, so that the transcript is usually there when it comes
TRY_ANOTHER = ("no_live_capacity", STOPPING.code)


class Relay:
    def __init__(self, platform: Platform, client: Peer) -> None:
        self._platform, self._client = platform, client
        self._stop: asyncio.Future[Problem | None] = asyncio.get_running_loop().create_future()

    def stop(self, why: Problem) -> None:
        if not self._stop.done():
            self._stop.set_result(why)

    async def run(self, order: Order, workers: Sequence[Record]) -> None:
        """Relay the stream to the first worker that takes it. Raises a `Problem` if none does."""
        for row in workers:
            if not (worker := await self._connect(row)):
                continue
            try:
                with suppress(ConnectionClosed):
                    await worker.send(order.model_dump_json())
                first = await self._receive(worker)
                answer = json.loads(first or "{}")
                if answer.get("code") in TRY_ANOTHER:
                    continue
                if answer.get("type") == "error" and "job_id" not in answer:
                    raise Problem(answer["code"], answer["detail"])
                has_ended = first and await self._pass_on(worker, first, order.pcm.size(STEP_SECONDS))
            finally:
                worker.transport.abort()
            if not has_ended:
                await self._report_loss(order.job["id"])
            return
        raise live.no_capacity()

    async def _connect(self, row: Record) -> ClientConnection | None:
        host = f"[{row.host}]" if ":" in row.host else row.host
        try:
            worker = await connect(
                f"ws://{host}:{row.port}{PATH}",
                additional_headers={"Authorization": f"Bearer {row.secret}"},
                proxy=None,
                compression=None,
                ping_interval=None,
                max_size=None,
                open_timeout=CONNECT_SECONDS,
            )
            limit_buffers(worker.transport.get_extra_info("socket"))
            return worker
        except (OSError, WebSocketException):
            log.warning("a live worker cannot be reached", extra={"host": row.host, "port": row.port})

        def pass_over() -> None:
            with self._platform.ledger.write(durable=False) as tx:
                live.pass_over(tx, row.id)

        await run_in_threadpool(pass_over)
        return None

    async def _receive(self, worker: ClientConnection) -> str | None:
        """None if the worker has gone, or has been silent for a lease."""
        with suppress(ConnectionClosed, TimeoutError):
            while True:
                async with asyncio.timeout(self._platform.settings.lease_seconds):
                    message = await worker.recv(decode=True)
                if message != ALIVE:
                    return message
        return None

    async def _pass_on(self, worker: ClientConnection, first: str, step: int) -> bool:
        """Whether the worker saw the stream to its end."""
        upward = asyncio.create_task(self._send_up(worker, step))
        try:
            message: str | None = first
            while message:
                await self._client.send(message)
                if self._client.stalled.is_set():
                    self.stop(self._client.idle)
                if json.loads(message)["type"] in ("done", "error"):
                    return True
                message = await self._receive(worker)
            return False
        finally:
            upward.cancel()

    async def _send_up(self, worker: ClientConnection, step: int) -> None:
        audio = asyncio.create_task(self._send_audio(worker, step))
        try:
            await asyncio.wait({audio, self._stop}, return_when=asyncio.FIRST_COMPLETED)
            why = audio.result() if audio.done() else self._stop.result()
        finally:
            audio.cancel()
        with suppress(ConnectionClosed):
            await worker.send(error_message(why) if why else END)

    async def _send_audio(self, worker: ClientConnection, step: int) -> Problem | None:
        """Returns why the audio ended, unless it was by `end`. The worker has no use for less than a whole step."""
        held, sent = b"", 0
        try:
            while isinstance(message := await self._client.receive(), bytes):
                held += message
                if sent % step + len(held) >= step or not message:  # an empty packet shows life
                    for start in range(0, len(held) or 1, PACKET_BYTES):
                        await worker.send(held[start : start + PACKET_BYTES])
                    held, sent = b"", sent + len(held)
            await worker.send(held)
        except ConnectionClosed:
            return WORKER_LOST
        if isinstance(message, Problem):
            return message
        with suppress(ValueError):
            if len(message) < 1000 and json.loads(message) == json.loads(END):
                return None
        return Problem("invalid_request", f"after `start`, send binary audio and then {END}")

    async def _report_loss(self, job_id: str) -> None:
        storing = asyncio.create_task(run_in_threadpool(conclude, self._platform, job_id, WORKER_LOST))
        await asyncio.wait([storing], timeout=STORING_SECONDS)
        await self._client.send(error_message(WORKER_LOST, job_id))
        await self._client.close()
        try:
            await storing
        except Exception as error:
            log_fault("a lost stream is left for a live worker to store", error, job_id=job_id)
