"""One stream on its worker."""

import asyncio
import json
import math
import time
from concurrent.futures import Executor
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from prometheus_client import Histogram

from voxlane.audio import MAX_HOURS
from voxlane.live.events import Event, to_message
from voxlane.live.pcm import STEP_SECONDS
from voxlane.live.stream import LiveOptions, LiveStream
from voxlane.vad.settings import Vad

from ..common.ledger import jobs
from ..common.ledger.database import Record
from ..common.logs import log_fault
from ..common.platform import Platform
from ..common.problems import Problem
from ..common.worker import diagnose
from ..decoder.searches import search_for
from ..punct.service import writer
from .pieces import MAX_WAV_BYTES, Recorder, conclude, stopped_early
from .protocol import ALIVE, END, Order, Peer, dumps, error_message

# Past this much unheard audio the gateway is not read, which slows it and in turn the client.
INBOX_SECONDS = 2
# A stream that is behind has this much heard, about a chunk, and then waits for its next turn.
TURN_STEPS = 18
CANCELLED = Problem("cancelled", "the stream's job was cancelled or erased")

LAG_SECONDS = Histogram(
    "voxlane_live_lag_seconds",
    "Audio that a live worker had yet to hear when it sent text",
    buckets=(0.05, 0.1, 0.2, 0.3, 0.5, 1, INBOX_SECONDS),
)


class Session:
    def __init__(self, platform: Platform, cores: Executor, gateway: Peer, order: Order) -> None:
        self._platform, self._cores, self._gateway, self._order = platform, cores, gateway, order
        self._job_id: str = order.job["id"]
        self._recorder = Recorder(platform.objects, self._job_id, order.pcm)
        self._step = order.pcm.size(STEP_SECONDS)
        self._wanted = self._step  # in the inbox, for a turn to be worth taking
        self._inbox = bytearray()
        self._arrived, self._taken = asyncio.Event(), asyncio.Event()
        self._is_over = False  # no more audio will enter the inbox
        self._why: Problem | None = None  # if not because of `end`
        self._cpu_seconds = 0.0

    def stop(self, why: Problem | None) -> None:
        if not self._is_over or why is CANCELLED:
            self._is_over, self._why = True, why
            self._arrived.set()

    async def run(self, job: Record) -> str:
        """See the stream through, and return the last message for the client."""
        failure = None
        tasks = [asyncio.create_task(work) for work in (self._read(), self._watch(), self._give_up_on_stall())]
        try:
            try:
                await self._hear(await run_in_threadpool(self._open, job))
            except Exception as error:
                failure = self._diagnose(error)
            spent = {"live": round(self._cpu_seconds, 3)}
            seconds, why = self._recorder.seconds, self._why
            if not await run_in_threadpool(conclude, self._platform, job.id, failure, seconds, stage_seconds=spent):
                failure = CANCELLED
            problem = failure or why
        except Exception as error:  # the worker stores it later
            problem = self._diagnose(error)
        finally:
            for task in tasks:
                task.cancel()
        return error_message(problem, job.id) if problem else dumps({"type": "done", "job_id": job.id})

    def _diagnose(self, error: Exception) -> Problem:
        problem = diagnose(error)
        if problem.passing or problem.status >= 500:
            log_fault("a stream failed", error, job_id=self._job_id)
        return problem

    def _open(self, job: Record) -> LiveStream:
        order, options = self._order, job.options
        decoder, bias = search_for(self._platform, job)
        return LiveStream(
            decoder,
            bias,
            writer(decoder.model.language, punct=options["punct"], itn=options["itn"]),
            Vad.named(options["vad"], **order.vad),
            order.pcm,
            LiveOptions(
                chunk_seconds=order.chunk_seconds,
                partials=order.partials,
                redact=options["redact"],
                mix_channels=options["mix_channels"],
            ),
        )

    async def _hear(self, stream: LiveStream) -> None:
        loop, recorder = asyncio.get_running_loop(), self._recorder
        recorder.warnings += stream.warnings
        ready = {"type": "ready", "job_id": self._job_id, "language": stream.language, "warnings": stream.warnings}
        await self._gateway.send(dumps(ready))
        is_last = False
        while not is_last:
            while len(self._inbox) < self._wanted and not self._is_over:
                self._arrived.clear()
                await self._arrived.wait()
            if self._why is CANCELLED:
                return
            is_last = self._is_over and len(self._inbox) < self._step
            audio, events = await loop.run_in_executor(self._cores, self._turn, stream, is_last)
            del self._inbox[: len(audio)]
            self._wanted = self._step * min(max(1, math.ceil(stream.seconds_wanted / STEP_SECONDS - 1e-6)), TURN_STEPS)
            self._taken.set()
            recorder.add(audio, events)
            if is_last and self._why:
                recorder.warnings.append(stopped_early(self._why))
            if is_last or recorder.is_due:  # a final is stored before it is sent
                await run_in_threadpool(recorder.save)
            for event in events:
                await self._gateway.send(dumps(to_message(event)))
            if events:
                LAG_SECONDS.observe(self._order.pcm.seconds(len(self._inbox)))

    def _turn(self, stream: LiveStream, is_last: bool) -> tuple[bytes, list[Event]]:
        """On a core. It reads the inbox only now, so audio that came while it was queueing need not queue again."""
        started, unit = time.thread_time(), self._order.pcm.frame_bytes if is_last else self._step
        size = min(len(self._inbox) // unit * unit, TURN_STEPS * self._step)
        audio = bytes(self._inbox[:size])
        events = stream.push(audio) + (stream.finish() if is_last else [])
        self._cpu_seconds += time.thread_time() - started
        return audio, events

    async def _read(self) -> None:
        pcm = self._order.pcm
        stored_frames = min(self._platform.settings.max_upload, MAX_WAV_BYTES) // (2 * pcm.channels)
        room = limit = min(stored_frames * pcm.frame_bytes, pcm.size(MAX_HOURS * 3600))
        while isinstance(message := await self._gateway.receive(), bytes) and not self._is_over:
            self._inbox += message[:room]
            if (room := room - len(message)) < 0:
                self.stop(Problem("too_large", f"a stream in this format lasts {pcm.seconds(limit):.0f} s at most"))
            if len(self._inbox) >= self._wanted:
                self._arrived.set()
            while len(self._inbox) >= pcm.size(INBOX_SECONDS):
                self._taken.clear()
                await self._taken.wait()
        if isinstance(message, str):
            error = json.loads(message)
            self.stop(None if message == END else Problem(error["code"], error["detail"]))
        elif isinstance(message, Problem):
            self.stop(message)

    async def _watch(self) -> None:
        """Show the gateway that this worker lives, and notice when the job is cancelled or erased."""
        ledger, loop, changed = self._platform.ledger, asyncio.get_running_loop(), asyncio.Event()

        def is_running() -> bool:
            with ledger.read() as tx:
                job = jobs.find(tx, self._job_id)
            return bool(job and job.state == "running")

        async def look() -> None:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), self._platform.settings.lease_seconds / 4)
                changed.clear()
                with suppress(Problem):  # a stream outlasts an outage of the ledger
                    if not await run_in_threadpool(is_running):
                        self.stop(CANCELLED)

        with ledger.listen(self._job_id, lambda: loop.call_soon_threadsafe(changed.set)):
            async with asyncio.TaskGroup() as group:
                group.create_task(look())
                while True:
                    await asyncio.sleep(self._platform.settings.lease_seconds / 4)
                    await self._gateway.send(ALIVE)

    async def _give_up_on_stall(self) -> None:
        await self._gateway.stalled.wait()
        self.stop(self._gateway.idle)
