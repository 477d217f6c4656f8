"""A stream is stored in pieces as it goes, and joined into a job's audio and transcript when it ends.

Any process can do the joining, so a stream whose worker is killed ends in the same way as any other.
"""

import wave
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from voxlane.live.events import Event, Final, transcript_of
from voxlane.live.pcm import PcmFormat

from ..common.ledger import jobs, live
from ..common.ledger.database import Record
from ..common.objects import Store, new_key
from ..common.platform import Platform
from ..common.problems import Problem

PIECE_SECONDS = 10  # at most: a final also ends a piece
READ_AT_ONCE = 8
MAX_WAV_BYTES = (1 << 32) - 64
_NAME = f"{live.ATTEMPT}-piece-"


class _Head(BaseModel):
    """The first line of a piece. The rest is audio as it was sent."""

    pcm: PcmFormat
    seconds: float  # of the stream so far
    finals: list[Final]
    warnings: list[str]


class Recorder:
    def __init__(self, objects: Store, job_id: str, pcm: PcmFormat) -> None:
        self.warnings: list[str] = []
        self._objects, self._job_id, self._pcm = objects, job_id, pcm
        self._audio = bytearray()
        self._finals: list[Final] = []
        self._count = self._size = 0

    @property
    def seconds(self) -> float:
        return self._pcm.seconds(self._size)

    @property
    def is_due(self) -> bool:
        return bool(self._finals) or self._pcm.seconds(len(self._audio)) >= PIECE_SECONDS

    def add(self, audio: bytes, events: Sequence[Event]) -> None:
        """`audio` is a whole number of samples."""
        self._audio += audio
        self._size += len(audio)
        self._finals += [event for event in events if isinstance(event, Final)]

    def save(self) -> None:
        self._objects.check_room(2 * len(self._audio))
        head = _Head(pcm=self._pcm, seconds=self.seconds, finals=self._finals, warnings=self.warnings)
        key = new_key("jobs", self._job_id, f"{_NAME}{self._count:08}")
        self._objects.put(key, head.model_dump_json().encode() + b"\n" + self._audio)
        self._audio, self._finals, self._count = bytearray(), [], self._count + 1


def conclude(platform: Platform, job_id: str, problem: Problem | None, seconds: float = 0, **values: Any) -> bool:
    """Join the pieces and end the stream, as failed if there is a `problem`. False if the job was no longer running.

    `seconds` is the usage of a stream whose pieces have been swept away.
    """
    with platform.ledger.read() as tx:
        job = jobs.find(tx, job_id)
        if not live.is_open(tx, job_id):
            return False
    if job and job.state == "running":
        with suppress(FileNotFoundError):  # it has just been cancelled, erased or concluded
            seconds, keys = _join(platform.objects, job, problem)
            values |= keys
    if "transcript_key" not in values:
        problem = problem or Problem("internal_error", "a piece of the stream is missing from the store")
    with platform.ledger.write() as tx:
        return live.end(tx, job_id, seconds, problem, values)


def _join(objects: Store, job: Record, problem: Problem | None) -> tuple[float, dict[str, str]]:
    pieces = sorted(key for key in objects.keys("jobs", job.id) if _NAME in key)
    keys = {"transcript_key": new_key("jobs", job.id, f"{live.ATTEMPT}-transcript")}
    seconds, finals, warnings = 0.0, [], []
    with closing(objects.upload()) as upload:
        with wave.open(str(upload.path), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            for number, (head, audio) in enumerate(_read(objects, pieces)):
                if not number:
                    file.setnchannels(head.pcm.channels)
                    file.setframerate(head.pcm.sample_rate)
                    keys["audio_key"] = new_key("jobs", job.id, f"{live.ATTEMPT}-audio")
                file.writeframesraw(head.pcm.to_pcm16(audio).tobytes())
                seconds, warnings = head.seconds, head.warnings
                finals += head.finals
        if "audio_key" in keys:
            upload.commit(keys["audio_key"])
    warnings += [stopped_early(problem)] if problem else []
    transcript = transcript_of(finals, language=job.pins["model"]["language"], duration=seconds, warnings=warnings)
    objects.put(keys["transcript_key"], transcript.to_json().encode())
    return seconds, keys


def stopped_early(problem: Problem) -> str:
    return f"the stream was cut short: {problem.detail}"


def _read(objects: Store, keys: Sequence[str]) -> Iterator[tuple[_Head, bytes]]:
    with ThreadPoolExecutor(READ_AT_ONCE) as readers:
        for first in range(0, len(keys), READ_AT_ONCE):
            for piece in readers.map(objects.get, keys[first : first + READ_AT_ONCE]):
                line, _, audio = piece.partition(b"\n")
                try:
                    head = _Head.model_validate_json(line)
                except ValidationError:  # a power cut caught it being written, so it is the last
                    return
                yield head, audio[: len(audio) - len(audio) % head.pcm.frame_bytes]
