"""`voxlane eval`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voxlane.cli.console import print_message, print_result, progress_bar, to_bytes
from voxlane.cli.recognition import PATH, recognition, recognition_options
from voxlane.errors import InputError

if TYPE_CHECKING:
    from voxlane.evaluation.scoring import Score

OURS, OTHER = "voxlane", "other"


@click.command("eval")
@click.argument("manifest", type=PATH)
@recognition_options
@click.option("--no-hotwords", is_flag=True, help="Score the hotwords, but do not favour them.")
@click.option("--ablate", is_flag=True, help="Decode with neither, with the LM, with the hotwords and with both.")
@click.option("--compare", type=PATH, metavar="OTHER.jsonl", help="Another system's `audio` and `text`.")
@click.option("--report", type=PATH, metavar="FILE.html", help="Write a page with a chart and the worst files.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def evaluate(
    manifest: Path,
    no_hotwords: bool,
    ablate: bool,
    compare: Path | None,
    report: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure accuracy and cost on recordings with known text."""
    from voxlane.evaluation import comparison, run
    from voxlane.evaluation.manifest import read_manifest
    from voxlane.evaluation.report import html_report, table
    from voxlane.evaluation.results import judge, total

    listed = read_manifest(manifest)
    rows = [row for row in listed if row.has_text]
    if len(rows) < len(listed):
        print_message(f"Warning: leaving out {len(listed) - len(rows)} rows whose text is null")
    other_texts = comparison.read_other(compare, rows) if compare else {}
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise InputError(f"{report}: --report needs a file in a folder that exists")
    setup = recognition(options)
    transcriber, language = setup.transcriber, setup.transcriber.model.language
    has_hotwords = bool(setup.hotwords) or any(row.hotwords for row in rows)
    boosts = has_hotwords and not no_hotwords
    setups = run.ablations(transcriber, hotwords=boosts) if ablate else {OURS: run.Setup(transcriber.decoder, boosts)}
    with progress_bar(len(rows)) as bar:
        evaluation = run.evaluate(
            transcriber,
            rows,
            setups,
            hotwords=setup.hotwords,
            slots=setup.slots,
            mix_channels=setup.mix_channels,
            redact=setup.redact,
            progress=bar.update,
        )
    for kind, messages in (("Warning", evaluation.warnings), ("Error", evaluation.errors)):
        for message in messages:
            print_message(f"{kind}: {message}")
    systems, main = dict(evaluation.results), list(setups)[-1]
    if not systems[main]:
        raise InputError(f"{manifest}: no recording could be scored")

    summary = _figures(total(systems[main]), has_hotwords) | {
        "files": len(systems[main]),
        "failed_files": len(evaluation.errors),
        "audio_seconds": round(evaluation.audio_seconds, 3),
        "cpu_seconds": round(evaluation.cpu_seconds, 3),
        "stage_cpu_seconds": {stage: round(seconds, 3) for stage, seconds in evaluation.stage_cpu_seconds.items()},
    }
    if ablate:
        summary["ablation"] = {name: _figures(total(results), has_hotwords) for name, results in systems.items()}
    difference = None
    if compare:
        scored = [result.row for result in systems[main]]
        systems[OTHER] = [
            judge(row, [(row.text, other_texts[row.audio])], language, evaluation.hotwords) for row in scored
        ]
        difference = comparison.difference(systems[main], systems[OTHER])
        summary["comparison"] = _figures(total(systems[OTHER]), has_hotwords) | {"difference": asdict(difference)}

    if as_json:
        print_result(json.dumps(summary) + "\n")
    else:
        print_result(_aligned(table(systems, language)))
        if difference:
            print_result(f"Against the other system: {difference}\n")
        speed = evaluation.audio_seconds / evaluation.cpu_seconds
        print_result(f"{summary['files']} files, {evaluation.audio_seconds:.0f} s, {speed:.1f}x real time on a core\n")
    if report:
        try:
            report.write_bytes(
                to_bytes(html_report(manifest.name, systems, main, language, difference, evaluation.errors))
            )
        except OSError as error:
            raise InputError(f"{report}: {error.strerror}") from error
    sys.exit(bool(evaluation.errors))


def _figures(score: Score, has_hotwords: bool) -> dict[str, Any]:
    with_hotwords = ("hotword_recall", "hotword_precision", "hotword_error_rate", "other_error_rate")
    return {
        "error_rate": score.error_rate,
        **{name: getattr(score, name) if has_hotwords else None for name in with_hotwords},
        **{name: getattr(score, name) for name in ("tokens", "substitutions", "deletions", "insertions")},
    }


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.rjust, row, widths)) + "\n" for row in rows)
