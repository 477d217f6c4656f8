"""A live worker: its lanes, its row in the ledger, and the route that gateways call."""

import hmac
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from fastapi import WebSocket
from fastapi.concurrency import run_in_threadpool
from prometheus_client import Gauge

from ..common.ledger import live
from ..common.ledger.database import Record
from ..common.logs import log, log_fault
from ..common.loops import Loop, repeating
from ..common.platform import Platform
from ..common.problems import Problem, as_problem
from .draining import OpenStreams
from .pieces import conclude
from .protocol import WORKER_LOST, Order, Peer, error_message
from .session import Session
from .settings import LiveSettings

BEAT_SECONDS = 5
# By default, for each core: lanes that leave it some slack when every one carries unbroken speech.
CHUNKED_LANES, FULL_CONTEXT_LANES = 8, 2

STREAMS = Gauge("voxlane_live_streams", "Streams that this worker holds")
LANES = Gauge("voxlane_live_worker_lanes", "Streams that this worker can hold")


class Worker:
    def __init__(self, platform: Platform, settings: LiveSettings, host: str, port: int) -> None:
        self._platform, self._settings = platform, settings
        self._id, self._secret = "live_" + secrets.token_hex(8), secrets.token_urlsafe(32)
        self._row = {"id": self._id, "secret": self._secret, "pool": platform.settings.pool, "host": host, "port": port}
        self._streams = OpenStreams()
        self._lanes = 0
        # Streams take turns in order of arrival. The spare thread keeps a long rescoring from holding up the rest.
        self._cores = ThreadPoolExecutor(platform.settings.threads + 1, "voxlane-live")

    @contextmanager
    def registered(self) -> Iterator[None]:
        seconds = min(BEAT_SECONDS, self._platform.settings.lease_seconds / 4)
        loops = [Loop(step, seconds) for step in (self._beat, self._store_lost, self._load_models)]
        self._load_models()
        self._beat()
        try:
            with self._cores, repeating(self._platform, loops):
                yield
        finally:
            with self._platform.ledger.write() as tx:
                live.remove_workers(tx, self._id)

    async def drain(self) -> None:
        self._streams.draining = True
        with suppress(Problem):
            await run_in_threadpool(self._beat)
        await self._streams.drain(self._settings.drain_seconds)

    async def serve(self, socket: WebSocket) -> None:
        if not hmac.compare_digest(socket.headers.get("authorization", "").encode(), f"Bearer {self._secret}".encode()):
            await socket.close()
            return
        await socket.accept()
        gateway = Peer(socket, self._settings.idle_seconds)
        if isinstance(first := await gateway.receive(), str):
            await gateway.send(await self._hold(gateway, Order.model_validate_json(first)))
        await gateway.close()

    async def _hold(self, gateway: Peer, order: Order) -> str:
        session = Session(self._platform, self._cores, gateway, order)
        try:
            with self._streams.holding(order.job["id"], session.stop):
                job = await run_in_threadpool(self._start, order)
                with STREAMS.track_inprogress():
                    return await session.run(job)
        except Exception as error:
            if not isinstance(error, Problem):
                log_fault("a stream could not be started", error)
            return error_message(as_problem(error))

    def _start(self, order: Order) -> Record:
        with self._platform.ledger.write() as tx:
            job = live.start(tx, self._id, order.business_id, order.job)
        log.info("stream started", extra={"job_id": job.id})
        return job

    def _load_models(self) -> None:
        """Before a stream has to wait for one that has just been published. What they are sets the default lanes."""
        catalog = self._platform.catalog
        models = [catalog.load(served) for served in catalog.served.values()]
        each = CHUNKED_LANES if all(model.streams for model in models) else FULL_CONTEXT_LANES
        self._lanes = self._settings.lanes or each * self._platform.settings.threads
        LANES.set(self._lanes)

    def _beat(self) -> None:
        with self._platform.ledger.write(durable=False) as tx:
            live.beat(tx, self._row | {"lanes": self._lanes}, accepting=not self._streams.draining)

    def _store_lost(self) -> None:
        """End the streams of dead workers, and any of its own that could not be stored at the time."""
        with self._platform.ledger.read() as tx:
            found = live.unheld(tx, self._id)
        for stream in found:
            if stream.job_id in self._streams:
                continue
            with self._platform.ledger.write() as tx:
                adopted = live.adopt(tx, stream, self._id)
            if adopted:
                conclude(self._platform, stream.job_id, WORKER_LOST)
