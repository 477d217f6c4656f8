"""What a live stream says as it goes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Annotated, Any, Literal

from voxlane.transcript import HotwordHit, Segment, Transcript


@dataclass(frozen=True, slots=True)
class Partial:
    """The words so far of a channel's open utterance, heard from `start` to `end`. It replaces the one before it."""

    channel: int
    text: str
    start: float
    end: float
    type: Literal["partial"] = "partial"


@dataclass(frozen=True, slots=True)
class Final:
    """A finished utterance. It replaces its channel's partial, and never changes."""

    segment: Segment
    hotwords: tuple[HotwordHit, ...] = ()
    type: Literal["final"] = "final"


Event = Partial | Final


def transcript_of(
    events: Iterable[Event], *, language: str, duration: float, warnings: Iterable[str] = ()
) -> Transcript:
    finals = [event for event in events if isinstance(event, Final)]
    hits = (hit for final in finals for hit in final.hotwords)
    segments = (final.segment for final in finals)
    return Transcript.of(segments, language=language, duration=duration, hotwords=hits, warnings=warnings)


def to_message(event: Event) -> dict[str, Any]:
    return asdict(event)


def from_message(message: dict[str, Any]) -> Event:
    event: Event = _parser().validate_python(message)
    return event


@cache
def _parser() -> Any:
    from pydantic import Field, TypeAdapter  # slow to import, and recognising has no need of it

    return TypeAdapter(Annotated[Event, Field(discriminator="type")])
