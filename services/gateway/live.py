"""`WS /v1/live`: accepting a stream, and finding it a lane."""

from collections.abc import Sequence
from typing import Literal

from fastapi import APIRouter, WebSocket
from fastapi.concurrency import run_in_threadpool
from prometheus_client import Counter
from pydantic import Field, ValidationError

from voxlane.errors import InputError
from voxlane.live.pcm import Encoding, PcmFormat
from voxlane.live.stream import CHUNK_SECONDS, LiveOptions
from voxlane.vad.settings import Vad

from ..common import outbound
from ..common.ledger import chores, jobs, live
from ..common.ledger.database import Record
from ..common.logs import log_fault
from ..common.platform import Platform
from ..common.problems import Problem, as_problem
from ..live.draining import OpenStreams
from ..live.protocol import Order, Peer, error_message
from ..live.relay import Relay
from ..live.settings import read_live_settings
from .auth import authorise
from .errors import invalid
from .submission import Batch, LabelName, LabelValue, Recognition, Url, pin, store_inline

SUBPROTOCOL, KEY_PREFIX = "voxlane", "bearer."
START_SECONDS = 30

REFUSALS = Counter("voxlane_live_refusals", "Streams that were not started", ["code"])

router = APIRouter()


class Start(Recognition):
    type: Literal["start"]
    encoding: Encoding = "pcm16"
    sample_rate: int
    channels: int = 1
    chunk_seconds: float = CHUNK_SECONDS
    partials: bool = True
    min_pause_seconds: float = Vad.min_pause_seconds
    max_seconds: float = Vad.max_seconds
    batch: Batch | None = None
    callback_url: Url | None = None
    metadata: dict[LabelName, LabelValue] = Field(default_factory=dict, max_length=32)


@router.websocket("/v1/live")
async def stream(socket: WebSocket) -> None:
    await socket.app.state.relays.serve(socket)


class Relays:
    """The streams that pass through this gateway."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._settings = read_live_settings()
        self._streams = OpenStreams()

    async def drain(self) -> None:
        await self._streams.drain(self._settings.drain_seconds)

    async def serve(self, socket: WebSocket) -> None:
        """A refusal comes after the handshake, since a browser is not shown why a handshake failed."""
        await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
        client = Peer(socket, self._settings.idle_seconds)
        try:
            business = await run_in_threadpool(authorise, self._platform, _key(socket), "submit")
            if not isinstance(first := await client.receive(START_SECONDS), str):
                raise Problem("invalid_request", f"a stream begins with a `start` message, within {START_SECONDS} s")
            relay, job_id = Relay(self._platform, client), jobs.new_id()
            with self._streams.holding(job_id, relay.stop):
                await relay.run(*await run_in_threadpool(self._prepare, business, job_id, first))
        except Exception as error:
            problem = Problem("invalid_request", str(error)) if isinstance(error, InputError) else as_problem(error)
            if problem.code == "internal_error":
                log_fault("a stream could not be relayed", error)
            REFUSALS.labels(problem.code).inc()
            await client.send(error_message(problem))
        await client.close()

    def _prepare(self, business: Record, job_id: str, message: str) -> tuple[Order, Sequence[Record]]:
        """Settle and pin as for any job. The worker that takes the order adds the job, together with its lane."""
        platform = self._platform
        try:
            start = Start.model_validate_json(message)
        except ValidationError as error:
            raise invalid(error) from None
        pcm = PcmFormat(start.encoding, start.sample_rate, start.channels)
        vad = start.model_dump(include={"min_pause_seconds", "max_seconds"})
        Vad(**vad), LiveOptions(chunk_seconds=start.chunk_seconds)  # which check their limits
        if start.callback_url:
            outbound.check_url(start.callback_url, platform.settings.allowed_networks, needs_tls=False)
        job = start.model_dump(include={"batch", "callback_url"})
        job |= {"id": job_id, "labels": start.metadata, "filename": "live.wav"}
        with platform.ledger.read() as tx:
            job |= pin(tx, platform, business, start)
            workers = live.workers_for(tx, business, platform.settings.pool_of(business.name))
        platform.objects.check_room(0)
        if start.hotwords or start.slots:
            with platform.ledger.write() as tx:  # in case no worker takes it
                chores.add(tx, "sweep", f"jobs/{job_id}", business.id, jobs.LATE_SWEEP_SECONDS)
            job["inline_key"] = store_inline(platform, job_id, start)
        options = start.model_dump(include={"chunk_seconds", "partials"})
        return Order(business_id=business.id, job=job, pcm=pcm, vad=vad, **options), workers


def _key(socket: WebSocket) -> str | None:
    """A browser cannot set headers on a WebSocket, so it offers the key as a subprotocol. A URL would be logged."""
    scheme, _, key = socket.headers.get("authorization", "").partition(" ")
    offered = (name.removeprefix(KEY_PREFIX) for name in socket.scope["subprotocols"] if name.startswith(KEY_PREFIX))
    return key.strip() if scheme.lower() == "bearer" else next(offered, None)
