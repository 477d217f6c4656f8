"""The result of recognition. Times are seconds from the start of the recording."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

FORMAT_VERSION = 1

_UNSPACED = re.compile("[\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


def needs_space(before: str, after: str) -> bool:
    """Words are written with spaces between them, except beside a Chinese character or mark."""
    return bool(before and after) and not (_UNSPACED.match(before[-1]) or _UNSPACED.match(after[0]))


def join_words(words: Iterable[str]) -> str:
    """Join words as they are written."""
    parts: list[str] = []
    for word in filter(None, words):
        if parts and needs_space(parts[-1], word):
            parts.append(" ")
        parts.append(word)
    return "".join(parts)


@dataclass(frozen=True, slots=True)
class Word:
    word: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True, slots=True)
class Segment:
    """One stretch of speech on one channel."""

    channel: int
    start: float
    end: float
    text: str
    confidence: float
    words: tuple[Word, ...]

    @classmethod
    def of(cls, channel: int, words: Sequence[Word]) -> Segment:
        """The segment that spans `words`, of which there is at least one."""
        text = join_words(word.word for word in words)
        confidence = round(fmean(word.confidence for word in words), 3)
        return cls(channel, words[0].start, words[-1].end, text, confidence, tuple(words))


@dataclass(frozen=True, slots=True)
class HotwordHit:
    """A place where one of the request's phrases was heard."""

    phrase: str
    channel: int
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    language: str
    duration: float
    segments: tuple[Segment, ...]
    hotwords: tuple[HotwordHit, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        segments: Iterable[Segment],
        *,
        language: str,
        duration: float,
        hotwords: Iterable[HotwordHit] = (),
        warnings: Iterable[str] = (),
    ) -> Transcript:
        """Put segments and hits in order of time, across channels."""
        ordered = tuple(sorted(segments, key=lambda segment: (segment.start, segment.channel)))
        hits = tuple(sorted(hotwords, key=lambda hit: (hit.start, hit.channel)))
        text = join_words(segment.text for segment in ordered)
        return cls(text, language, round(duration, 3), ordered, hits, tuple(warnings))

    def to_json(self, **more: str) -> str:
        """One line. Each word becomes a dictionary only while it is written, which matters for a day's recording."""

        def fields(value: Any) -> dict[str, Any]:
            return {name: getattr(value, name) for name in value.__slots__}

        return json.dumps(fields(self) | {"version": FORMAT_VERSION} | more, default=fields, ensure_ascii=False)

    @staticmethod
    def from_json(document: str | bytes) -> Transcript:
        transcript: Transcript = _parser().validate_json(document)
        return transcript


@cache
def _parser() -> Any:
    from pydantic import TypeAdapter  # slow to import, and transcribing has no need of it

    return TypeAdapter(Transcript)
