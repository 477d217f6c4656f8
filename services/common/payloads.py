"""How a part of a recording is stored between stages. Nothing is rounded, so a job's text equals the CLI's."""

import io
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.passages import Passage
from voxlane.transcriber import Decoded
from voxlane.vad.segmenter import Speech

DECODED = TypeAdapter(list[Decoded])


def pack_speech(passages: Sequence[Passage]) -> bytes:
    stretches = [(number, speech) for number, passage in enumerate(passages) for speech in passage]
    return _pack([((number, s.channel, s.start, s.end), s.samples) for number, s in stretches])


def unpack_speech(data: bytes) -> list[Passage]:
    return [
        [Speech(int(channel), start, end, samples) for (_, channel, start, end), samples in passage]
        for _, passage in groupby(_unpack(data), lambda item: item[0][0])
    ]


def pack_encoded(stretches: Sequence[EncodedSpeech]) -> bytes:
    return _pack([((s.channel, s.start, s.end), s.states) for s in stretches])


def unpack_encoded(data: bytes) -> list[EncodedSpeech]:
    return [EncodedSpeech(int(channel), start, end, states) for (channel, start, end), states in _unpack(data)]


def _pack(items: Sequence[tuple[Sequence[float], NDArray[Any]]]) -> bytes:
    file = io.BytesIO()
    np.savez(file, np.array([numbers for numbers, _ in items], np.float64), *(array for _, array in items))
    return file.getvalue()


def _unpack(data: bytes) -> Iterator[tuple[list[float], NDArray[Any]]]:
    with np.load(io.BytesIO(data)) as file:
        numbers, *arrays = file.values()
    return zip(numbers.tolist(), arrays, strict=True)
