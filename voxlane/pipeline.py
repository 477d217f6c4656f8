"""Running recordings through audio decoding, VAD and the encoder on a fixed number of cores."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from voxlane.acoustic.card import ModelCard
from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.passages import Passage, PassageGrouper, encode_passage
from voxlane.audio import Recording
from voxlane.errors import AudioError, InputError
from voxlane.sources import AudioSource
from voxlane.stopwatch import Stopwatch
from voxlane.vad.segmenter import Segmenter
from voxlane.vad.settings import Vad

Result = TypeVar("Result")
# Called with each further fraction of a recording that has been read. One recording's fractions add up to 1.
Progress = Callable[[float], object]

FILES_AHEAD_PER_THREAD = 8  # finished recordings wait for their turn in the output, so their number is bounded


@dataclass(frozen=True)
class Task(Generic[Result]):
    """A recording, and what to do with each stretch of speech once it is encoded."""

    audio: AudioSource
    decode: Callable[[EncodedSpeech], Result]
    mix_channels: bool = False


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    duration: float
    warnings: list[str]
    results: list[Result]


def find_passages(recording: Recording, card: ModelCard, vad: Vad, stopwatch: Stopwatch) -> Iterator[list[Passage]]:
    """Decode a recording and find its speech, one step for each block of audio."""
    segmenter, grouper = Segmenter(vad, recording.sample_rate), PassageGrouper(card)
    blocks = recording.blocks()
    while True:
        with stopwatch("audio"):
            block = next(blocks, None)
        with stopwatch("vad"):
            found = grouper.push(segmenter.finish() if block is None else segmenter.push(block))
        if block is None:
            yield found + grouper.finish()
            return
        yield found


class Pipeline:
    """All computing happens on `threads` workers that every recording and every caller share.

    Reading a recording's next block queues up behind the passages already found. That keeps every worker busy, on
    one long file as on many short ones, and it keeps reading from running ahead and filling memory.
    """

    def __init__(self, model: AcousticModel, vad: Vad, threads: int | None) -> None:
        if threads is None:
            from loky import cpu_count  # it honours affinity and a container's CPU quota

            threads = cpu_count()
        if threads < 1:
            raise InputError(f"threads is {threads}: it must be at least 1")
        self.threads = threads
        self.stopwatch = Stopwatch()
        self._model = model
        self._vad = vad
        self._workers = ThreadPoolExecutor(threads, "voxlane")

    def run(self, task: Task[Result], progress: Progress | None = None) -> Outcome[Result]:
        return self._run(task, progress, threading.Event())

    def run_many(
        self, tasks: Iterable[Task[Result]], progress: Progress | None = None
    ) -> Iterator[Outcome[Result] | AudioError]:
        """In the order given. A recording that cannot be read yields its error, and the others go on."""
        abandoned = threading.Event()

        def attempt(task: Task[Result]) -> Outcome[Result] | AudioError:
            try:
                return self._run(task, progress, abandoned)
            except AudioError as error:
                return error

        # These threads only wait for the workers. The spare one keeps the queue filled between recordings.
        waiters = ThreadPoolExecutor(self.threads + 1, "voxlane-file")
        pending: deque[Future[Outcome[Result] | AudioError]] = deque()
        try:
            for task in tasks:
                pending.append(waiters.submit(attempt, task))
                while pending and (pending[0].done() or len(pending) > FILES_AHEAD_PER_THREAD * self.threads):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            waiters.shutdown(wait=False, cancel_futures=True)

    def _run(self, task: Task[Result], progress: Progress | None, abandoned: threading.Event) -> Outcome[Result]:
        report = progress or (lambda _: None)
        reported = 0.0
        passages: list[Future[list[Result]]] = []
        results: list[Result] = []
        try:
            with self.stopwatch("audio"):
                recording = Recording(task.audio, self._model.sample_rate, mix_channels=task.mix_channels)
            with recording:
                steps = find_passages(recording, self._model.card, self._vad, self.stopwatch)
                while (found := self._workers.submit(next, steps, None).result()) is not None:
                    if abandoned.is_set():
                        raise CancelledError
                    passages += [self._workers.submit(self._recognise, passage, task) for passage in found]
                    while passages and passages[0].done():
                        results += passages.pop(0).result()
                    fraction = min(recording.duration / (recording.expected_seconds or float("inf")), 0.99)
                    report(fraction - reported)
                    reported = fraction
            for passage in passages:
                results += passage.result()
            return Outcome(recording.duration, recording.warnings, results)
        finally:
            for passage in passages:
                passage.cancel()
            report(1 - reported)

    def _recognise(self, passage: Passage, task: Task[Result]) -> list[Result]:
        with self.stopwatch("acoustic"):
            stretches = encode_passage(self._model, passage)
        with self.stopwatch("decoder"):
            return [task.decode(speech) for speech in stretches]
