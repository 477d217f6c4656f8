"""One system's result for one recording."""

from collections.abc import Iterable
from dataclasses import dataclass

from voxlane.evaluation.manifest import Row
from voxlane.evaluation.scoring import Score, Tokens, score_tokens, tokenise


@dataclass(frozen=True)
class FileResult:
    row: Row
    score: Score
    # What was said and what was written: one pair, or one for each channel.
    pairs: list[tuple[Tokens, Tokens]]


def judge(row: Row, texts: Iterable[tuple[str, str]], language: str, hotwords: tuple[str, ...]) -> FileResult:
    pairs = [(tokenise(said, language), tokenise(written, language)) for said, written in texts]
    return FileResult(
        row, sum((score_tokens(*pair, language, hotwords + row.hotwords) for pair in pairs), Score()), pairs
    )


def total(results: Iterable[FileResult]) -> Score:
    return sum((result.score for result in results), Score())
