"""The one loop that every stage runs: take a message, handle it if its attempt is current, and pass on what follows."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NoReturn

from voxlane.errors import AudioError, InputError, ModelError

from .catalog import ServedModel
from .ledger import attempts, chores, lanes, parts
from .ledger.database import Record, Transaction
from .logs import log_fault
from .loops import Loop, join, repeating
from .messages import Message, Topic
from .metrics import STAGE_SECONDS
from .objects import new_key
from .platform import Platform
from .problems import Problem, as_problem

MAX_DELIVERIES = 3  # after the first
# A message is held this long for a server that is away, or has not started yet. Then the attempt fails.
OUTAGE_SECONDS = 900


class Stale(Exception):
    """The attempt is over, or another worker has already done this."""


@dataclass(frozen=True)
class Work:
    """One message, and its job as the ledger had it when the work began."""

    platform: Platform
    message: Message
    job: Record
    started: float

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def model(self) -> ServedModel:
        return ServedModel(**self.job.pins["model"])

    def store(self, name: str, data: bytes, *, durable: bool = False) -> str:
        key = new_key("jobs", self.job.id, f"{self.message.attempt}-{name}")
        self.platform.objects.put(key, data, durable=durable)
        return key

    def check(self, key: str = "") -> None:
        """Stop, deleting the object `key`, unless this work is still wanted."""
        with self.platform.ledger.read(still=False) as tx:
            wanted = parts.wanted(tx, self.message)
        if not wanted:
            self._give_up(key)

    def record(self, change: Callable[[Transaction, Record], list[Message] | None], key: str = "") -> None:
        """Make a change only if this work is still wanted, and then send the messages that it returns.

        Otherwise the object `key`, which the change would have referred to, is deleted.
        """
        with self.platform.ledger.write() as tx:
            job = parts.wanted(tx, self.message)
            following = job and change(tx, job)
        if not job:
            self._give_up(key)
        if following:
            self.platform.bus.send(*following)

    def advance(self, tx: Transaction, job: Record) -> list[Message]:
        return parts.advance(tx, job, self.message, self.platform.settings.parts_in_flight)

    def _give_up(self, key: str) -> NoReturn:
        if key:
            self.platform.objects.delete(key)
        raise Stale


@dataclass(frozen=True)
class Stage:
    topic: Topic
    handle: Callable[[Work], None]
    # The threads of one business are the `threads` setting. A stage that can be busy with one long recording for
    # minutes has them for several businesses at once.
    businesses_at_once: int = 1


@contextmanager
def working(platform: Platform, stages: Sequence[Stage], *, yielding: bool = False) -> Iterator[None]:
    """On leaving, work in hand gets `drain_seconds` to finish. What does not stays on the bus.

    `yielding` threads leave the cores to the process's others, which carry live streams.
    """
    workers, settings = _Workers(platform), platform.settings
    threads = [
        threading.Thread(target=workers.consume, args=(stage, yielding), daemon=True)
        for stage in stages
        for _ in range(stage.businesses_at_once * settings.threads)
    ]
    with repeating(platform, [Loop(workers.beat, settings.lease_seconds / 4)]):
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            workers.stopping.set()
            platform.bus.stop()
            join(threads, settings.drain_seconds)


class _Workers:
    def __init__(self, platform: Platform) -> None:
        self.stopping = threading.Event()
        self._platform = platform
        self._in_hand: dict[int, Message] = {}  # by thread

    def consume(self, stage: Stage, yielding: bool) -> None:
        if yielding and sys.platform == "linux":  # elsewhere it would be the whole process's
            os.nice(10)
        try:
            while True:
                with self._platform.bus.receive(stage.topic, self._platform.settings.threads) as message:
                    if message is None:
                        return
                    self._in_hand[threading.get_ident()] = message
                    with STAGE_SECONDS.labels(stage.topic).time():
                        self._see_through(message, stage)
                    del self._in_hand[threading.get_ident()]
        except InterruptedError:
            pass  # the message has not been acknowledged

    def beat(self) -> None:
        """Show that the work in hand is alive, however long it takes."""
        if messages := list(self._in_hand.values()):
            with self._platform.ledger.write(durable=False) as tx:
                lanes.touch(tx, ((message.job_id, message.attempt) for message in messages))

    def _see_through(self, message: Message, stage: Stage) -> None:
        """Until it has a result, is no longer wanted, or has failed its attempt."""
        deadline, delay, counted = time.monotonic() + OUTAGE_SECONDS, 0.1, False
        while True:
            try:
                job, message = self._begin(message, counted)
                counted = True
                if job:
                    stage.handle(Work(self._platform, message, job, time.monotonic()))
                return
            except Stale:
                return
            except Exception as error:
                problem = diagnose(error)
                if problem.code != "not_ready" or time.monotonic() > deadline:
                    self._fail(message, problem, error)
                    return
                if delay < 1:
                    log_fault("a stage is waiting", error, job_id=message.job_id)
            if self.stopping.wait(delay := min(4 * delay, 3)):
                raise InterruptedError

    def _begin(self, message: Message, counted: bool) -> tuple[Record | None, Message]:
        """The job, if the message is still wanted. Only one that is unwanted, suspect or long delayed costs a write."""
        ledger, settings = self._platform.ledger, self._platform.settings
        suspect = message.inherited and not counted
        with ledger.read(still=False) as tx:
            job = parts.wanted(tx, message)
        if job and not suspect and tx.now - message.alive_at < settings.lease_seconds / 4:
            return job, message
        with ledger.write(durable=False) as tx:
            if not (job := parts.wanted(tx, message)):
                # A worker may have died, or lost the ledger, between storing an object for it and learning as much.
                chores.add(tx, "sweep", f"jobs/{message.job_id}", message.business_id)
            elif suspect and parts.count_delivery(tx, job, message) > MAX_DELIVERIES:
                attempts.fail_as_deadly(tx, job, settings)
                job = None
            else:
                lanes.touch(tx, [(job.id, job.attempt)])
        return job, replace(message, alive_at=tx.now)

    def _fail(self, message: Message, problem: Problem, error: Exception) -> None:
        try:
            with self._platform.ledger.write() as tx:
                # Work that is no longer wanted often fails, because its objects have been removed.
                if job := parts.wanted(tx, message):
                    if problem.code == "internal_error":
                        log_fault("a stage failed", error, job_id=job.id, topic=message.topic)
                    attempts.fail(tx, job, problem, self._platform.settings)
        except Exception as second:  # the lane will fall asleep, and be reclaimed
            log_fault("the ledger cannot be written", second, job_id=message.job_id)


def diagnose(error: Exception) -> Problem:
    if isinstance(error, AudioError):
        # An I/O error is the server's trouble, and says nothing of the recording.
        unreadable = type(error.__cause__) is OSError
        return Problem("bad_audio", str(error), passing=unreadable)
    if isinstance(error, InputError):
        return Problem("invalid_request", str(error))
    if isinstance(error, ModelError):
        return Problem("resource_unavailable", "the job's model or language model cannot be loaded", passing=True)
    return as_problem(error)
