"""The one loop that every stage runs: take a message, handle it if its attempt is current, and pass on what follows."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from voxlane.errors import AudioError, InputError, ModelError

from .catalog import ServedModel
from .ledger import attempts, lanes, parts
from .ledger.database import Record, Transaction
from .logs import log
from .messages import Message, Topic
from .metrics import STAGE_SECONDS
from .objects import new_key
from .platform import Platform
from .problems import Problem, as_problem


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
        with self.platform.ledger.read() as tx:
            if not parts.wanted(tx, self.message):
                self._give_up(key)

    def record(self, change: Callable[[Transaction, Record], list[Message] | None], key: str = "") -> None:
        """Make a change only if this work is still wanted, and then send the messages that it returns.

        Otherwise the object `key`, which the change would have referred to, is deleted.
        """
        with self.platform.ledger.write() as tx:
            following = change(tx, parts.wanted(tx, self.message) or self._give_up(key))
        for message in following or ():
            self.platform.bus.send(message)

    def _give_up(self, key: str) -> NoReturn:
        if key:
            self.platform.objects.delete(key)
        raise Stale


Handler = Callable[[Work], None]


class Workers:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._in_hand: dict[int, Message] = {}  # by thread

    def consume(self, topic: Topic, handle: Handler) -> None:
        """Runs until the bus is closed. Start it on as many threads as the stage should have."""
        while True:
            with self._platform.bus.receive(topic, self._platform.settings.threads) as message:
                if message is None:
                    return
                self._in_hand[threading.get_ident()] = message
                try:
                    with STAGE_SECONDS.labels(topic).time():
                        self._attempt(message, handle)
                except Exception:
                    # Not even the failure could be recorded. The lane will fall asleep, and be reclaimed.
                    log.exception("the ledger cannot be written", extra={"job_id": message.job_id})
                finally:
                    del self._in_hand[threading.get_ident()]

    def beat(self) -> None:
        """Show that the work in hand is alive, however long it takes."""
        if messages := list(self._in_hand.values()):
            with self._platform.ledger.write() as tx:
                for message in messages:
                    lanes.touch(tx, message.job_id, message.attempt)

    def _attempt(self, message: Message, handle: Handler) -> None:
        ledger = self._platform.ledger
        try:
            with ledger.read() as tx:
                job = parts.wanted(tx, message)
            if job:
                handle(Work(self._platform, message, job, time.monotonic()))
        except Stale:
            pass
        except Exception as error:
            problem = _diagnose(error)
            with ledger.write() as tx:
                # Work that is no longer wanted often fails, because its objects have been removed.
                if job := parts.wanted(tx, message):
                    if problem.code == "internal_error":
                        log.exception("a stage failed", extra={"job_id": job.id, "topic": message.topic})
                    attempts.fail(tx, job, problem, self._platform.settings)


def _diagnose(error: Exception) -> Problem:
    if isinstance(error, AudioError):
        # An I/O error is the server's trouble, and says nothing of the recording.
        unreadable = type(error.__cause__) is OSError
        return Problem("bad_audio", str(error), passing=unreadable)
    if isinstance(error, InputError):
        return Problem("invalid_request", str(error))
    if isinstance(error, ModelError):
        return Problem("resource_unavailable", "the job's model or language model cannot be loaded", passing=True)
    return as_problem(error)
