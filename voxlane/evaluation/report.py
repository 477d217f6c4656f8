"""An evaluation as a table for the terminal, and as one HTML page that needs nothing else."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from voxlane.evaluation.comparison import Difference
from voxlane.evaluation.results import FileResult, total
from voxlane.evaluation.scoring import Score, Tokens
from voxlane.transcript import join_words

WORST_FILES = 20
CONTEXT_TOKENS = 12

Systems = Mapping[str, Sequence[FileResult]]


def table(systems: Systems, language: str) -> list[list[str]]:
    """A heading row, then a row for each system. The hotword columns appear only when there are hotwords."""
    scores = {name: total(results) for name, results in systems.items()}
    rows = [["", "CER" if language == "zh" else "WER", "Substitutions", "Deletions", "Insertions"]]
    rows[0] += ["Hotword recall", "Hotword precision", "Error on hotwords", "Error elsewhere"]
    for name, s in scores.items():
        rates = (s.hotword_recall, s.hotword_precision, s.hotword_error_rate, s.other_error_rate)
        counts = (s.substitutions, s.deletions, s.insertions)
        rows.append(
            [name, f"{s.error_rate:.2%}", *map(str, counts), *("-" if r is None else f"{r:.2%}" for r in rates)]
        )
    has_hotwords = any(score.hotwords_said or score.hotwords_written for score in scores.values())
    return rows if has_hotwords else [row[:5] for row in rows]


def html_report(
    title: str, systems: Systems, main: str, language: str, difference: Difference | None, errors: Sequence[str]
) -> str:
    from jinja2 import Environment, FileSystemLoader

    scores: dict[str, Score] = {name: total(results) for name, results in systems.items()}
    order = sorted(range(len(systems[main])), key=lambda index: -systems[main][index].score.errors)
    worst = [index for index in order[:WORST_FILES] if systems[main][index].score.errors]
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("report.html").render(
        title=title,
        language=language,
        table=table(systems, language),
        scores=scores,
        most_errors=max(1, *(score.errors for score in scores.values())),
        difference=difference,
        errors=errors,
        files=len(systems[main]),
        main=main,
        worst=[{name: results[index] for name, results in systems.items()} for index in worst],
        differences=_differences,
    )


def _differences(said: Tokens, written: Tokens) -> list[tuple[str, str, str]]:
    """Runs of (agreed, said instead, written instead). Long agreements are shortened."""
    runs = []
    for edit in Levenshtein.opcodes(said, written):
        ours, theirs = written[edit.dest_start : edit.dest_end], said[edit.src_start : edit.src_end]
        if edit.tag != "equal":
            runs.append(("", join_words(theirs), join_words(ours)))
        elif len(ours) > 3 * CONTEXT_TOKENS:
            runs.append((join_words([*ours[:CONTEXT_TOKENS], "…", *ours[-CONTEXT_TOKENS:]]), "", ""))
        else:
            runs.append((join_words(ours), "", ""))
    return runs
