"""Comparing with another system's transcripts of the same recordings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from voxlane.errors import InputError
from voxlane.evaluation.manifest import Row, read_manifest
from voxlane.evaluation.results import FileResult

RESAMPLES = 2000


@dataclass(frozen=True)
class Difference:
    """Our error rate minus theirs, so negative is better, and its 95% confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        verdict = "fewer errors" if self.high < 0 else "more errors" if self.low > 0 else "no clear difference"
        return (
            f"{100 * self.value:+.2f} points (95% interval {100 * self.low:+.2f} to {100 * self.high:+.2f}): {verdict}"
        )


def read_other(path: Path, rows: Sequence[Row]) -> dict[Path, str]:
    """The other system's text for each row's recording.

    Its file names need not share our folders or suffixes: the longest common ending of the path decides.
    """
    by_stem = defaultdict(list)
    for other in read_manifest(path):
        by_stem[other.audio.stem].append(other)
    texts = {}
    for row in rows:
        candidates = by_stem[row.audio.stem]
        if not candidates:
            raise InputError(f'{path} has no row for {row.audio.name}; give it "text": "" if nothing came back')
        shared = [_shared_ending(other.audio, row.audio) for other in candidates]
        best = {other.text for other, length in zip(candidates, shared, strict=True) if length == max(shared)}
        if len(best) > 1:
            raise InputError(f"{path} has several different rows that could be {row.audio}")
        texts[row.audio] = best.pop()
    return texts


def difference(ours: Sequence[FileResult], theirs: Sequence[FileResult]) -> Difference:
    """A paired bootstrap over recordings, since errors within one recording are not independent."""
    extra = np.array([a.score.errors - b.score.errors for a, b in zip(ours, theirs, strict=True)])
    tokens = np.array([result.score.tokens for result in ours])
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(ours), size=len(ours)) for _ in range(RESAMPLES))
    low, high = np.percentile([extra[draw].sum() / max(tokens[draw].sum(), 1) for draw in draws], [2.5, 97.5])
    return Difference(float(extra.sum() / max(tokens.sum(), 1)), float(low), float(high))


def _shared_ending(first: Path, second: Path) -> int:
    pairs = zip(reversed(first.parent.parts), reversed(second.parent.parts), strict=False)
    folders = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return 2 * folders + (first.suffix == second.suffix)
