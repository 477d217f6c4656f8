"""What the tagger is told about each token, and what it says of it."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Mark(IntEnum):
    """What follows a token."""

    NONE = 0
    COMMA = 1
    PERIOD = 2
    QUESTION = 3

    @property
    def ends_sentence(self) -> bool:
        return self >= Mark.PERIOD


class Case(IntEnum):
    """How a word is written in the middle of a sentence."""

    LOWER = 0
    TITLE = 1
    UPPER = 2


class Pause(IntEnum):
    """What is heard after a token."""

    UNKNOWN = 0  # plain text has no times
    NONE = 1
    SHORT = 2
    LONG = 3
    STOP = 4
    TURN = 5  # someone else speaks


class Token(NamedTuple):
    """An English word or a Chinese character of punctuated text. `case` is None where the text does not show it."""

    text: str
    mark: Mark = Mark.NONE
    case: Case | None = None


SYMBOLS = {"zh": ("", "，", "。", "？"), "en": ("", ",", ".", "?")}
