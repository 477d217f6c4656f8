"""A call as the turns of its speakers."""

from __future__ import annotations

from dataclasses import dataclass

from voxlane.transcript import Segment, Transcript, join_words

SENTENCE_ENDS = tuple(".?!。？！")
# Someone who goes on with a sentence within this time has kept the turn, whatever the other said meanwhile.
_HOLD_SECONDS = 1.5
_SPEAKERS = {"zh": ("说话人{}", "："), "en": ("Speaker {}", ": ")}


@dataclass(frozen=True)
class Turn:
    channel: int
    text: str


def is_dialogue(transcript: Transcript) -> bool:
    return len({segment.channel for segment in transcript.segments}) > 1


def speaker(channel: int, language: str) -> str:
    return _SPEAKERS[language][0].format(channel + 1)


def speaker_prefix(channel: int, language: str) -> str:
    return speaker(channel, language) + _SPEAKERS[language][1]


def turns(transcript: Transcript) -> list[Turn]:
    """Turns in order of their start. An interjection follows the sentence it fell in, and does not split it."""
    groups: list[list[Segment]] = []
    latest: dict[int, list[Segment]] = {}
    for segment in transcript.segments:
        group = latest.get(segment.channel)
        if not group or not (group is groups[-1] or _goes_on(group[-1], segment)):
            group = latest[segment.channel] = []
            groups.append(group)
        group.append(segment)
    return [Turn(group[0].channel, join_words(segment.text for segment in group)) for group in groups]


def _goes_on(earlier: Segment, later: Segment) -> bool:
    return not earlier.text.endswith(SENTENCE_ENDS) and later.start - earlier.end < _HOLD_SECONDS
