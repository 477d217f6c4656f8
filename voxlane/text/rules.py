"""The machinery that both languages' number rules run on.

Rules read one string of spoken words in which `BREAK` stands for a mark or a pause. They are tried only at the start of
a run of numerals, and must account for all of it: a run that no rule understands stays in words.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

BREAK = "\x01"  # a mark or a long pause, which only a phone number may span
STOP = "\x02"  # a silence or a change of speaker, which nothing spans
OPAQUE = "\x03"  # text that no rule may read or change, such as a hotword
DOUBT = "\x04"  # joins a run that could be read in two ways, so that no rule can match it
_CONTEXT_CHARACTERS = 48


class Rewrite(NamedTuple):
    """The characters from `start` up to `end` are to be written as `text`."""

    start: int
    end: int
    text: str


class Rule(NamedTuple):
    """`write` gives the written form of a match, or None to pass it to the next rule."""

    pattern: re.Pattern[str]
    write: Callable[[re.Match[str]], str | None]


def rule(pattern: str) -> Callable[[Callable[[re.Match[str]], str | None]], Rule]:
    return lambda write: Rule(re.compile(pattern), write)


def scan(text: str, run: re.Pattern[str], rules: Sequence[Rule]) -> Iterator[Rewrite]:
    """What the first willing rule makes of each run. A rule that returns its match unchanged keeps it in words."""
    position = 0
    while found := run.search(text, position):
        position = found.end()
        for pattern, write in rules:
            if (match := pattern.match(text, found.start())) and (written := write(match)) is not None:
                position = match.end()
                if written != match[0]:
                    yield Rewrite(match.start(), match.end(), written)
                break


def preceded_by(match: re.Match[str], pattern: re.Pattern[str]) -> bool:
    """Whether `pattern`, which ends in `$`, matches just before `match`."""
    return bool(pattern.search(match.string, max(0, match.start() - _CONTEXT_CHARACTERS), match.start()))


def followed_by(match: re.Match[str], pattern: re.Pattern[str]) -> bool:
    return bool(pattern.match(match.string, match.end()))
