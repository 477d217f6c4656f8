"""What one request brings to the search: its hotwords, and the names for the language model's slots."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from voxlane.search.phrases import Phrase

if TYPE_CHECKING:
    from voxlane.search.kernel import Scoring


@dataclass(frozen=True, slots=True, eq=False)
class Bias:
    """Made by `Decoder.bias`, for that decoder. It never changes, so threads can share it."""

    hotwords: Mapping[str, Phrase] = field(default_factory=dict)  # by pattern
    longest_hotword: int = 0  # in words
    names: tuple[Phrase, ...] = ()  # in the order of the name trie's patterns
    warnings: tuple[str, ...] = ()
    scoring: Scoring | None = None  # None when the best path is all that is needed
