"""`voxlane lm`: build a business's language model."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voxlane.cli.recognition import PATH
from voxlane.errors import InputError, ModelError

if TYPE_CHECKING:
    from voxlane.evaluation.manifest import Row
    from voxlane.lm.folder import LanguageModel
    from voxlane.search.phrases import Phrase

_FILES: dict[str, Any] = {"type": PATH, "metavar": "FILE", "multiple": True}


@click.group()
def lm() -> None:
    """Build language models."""


@lm.command()
@click.option("--model", required=True, metavar="MODEL", help="The acoustic model that it will be used with.")
@click.option("--text", "texts", **_FILES, help="The business's own text, plain or .gz. Several files are pooled.")
@click.option("--general-text", "general_texts", **_FILES, help="Text for a general model to interpolate with.")
@click.option("--arpa", "arpas", **_FILES, help="A ready model, to use alone or to interpolate with.")
@click.option("--text-share", type=float, metavar="SHARE", help="The share of --text in the mixture. [default: 0.7]")
@click.option("--over", type=click.Choice(["units", "words"]), help="[default: as the ARPA files, or else units]")
@click.option("--order", type=int, metavar="N", help="[default: 5 over Chinese units, 4 over English, 3 over words]")
@click.option("--lexicon", type=PATH, metavar="FILE", help="Words to keep whole, one a row. Implies --over words.")
@click.option("--max-ngrams", type=click.IntRange(1), metavar="N", help="Prune to this size. [default: 5000000]")
@click.option("--dev", type=PATH, metavar="MANIFEST", help="Tune on these recordings, and refuse a harmful model.")
@click.option("--hotwords", type=PATH, metavar="FILE", help="Tune with this hotword list in force.")
@click.option("--no-rescore", is_flag=True, help="Tune for use with --no-rescore.")
@click.option("--write-arpa", type=PATH, metavar="FILE", help="Also write the n-grams to a new ARPA file.")
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new folder, or an earlier model to replace.")
def build(
    model: str,
    lexicon: Path | None,
    dev: Path | None,
    hotwords: Path | None,
    no_rescore: bool,
    write_arpa: Path | None,
    out: Path,
    **recipe: Any,
) -> None:
    """Build a language model from text, ARPA files or both."""
    from voxlane.lm import arpa
    from voxlane.lm import build as building
    from voxlane.lm.target import Target
    from voxlane.search.phrases import read_phrases

    # Whatever can be refused is refused before the long work.
    building.check_destination(out)
    if write_arpa and (write_arpa.exists() or not write_arpa.parent.is_dir() or write_arpa.parent == out):
        raise InputError(f"{write_arpa}: --write-arpa needs a new file in a folder that exists, other than --out")
    if (hotwords or no_rescore) and not dev:
        raise InputError("here --hotwords and --no-rescore only affect tuning, so they need --dev")
    rows, phrases = _transcribed_rows(dev) if dev else [], read_phrases(hotwords) if hotwords else []
    words = [phrase.text for phrase in read_phrases(lexicon)] if lexicon else []
    plan = building.Recipe(lexicon=words, **{name: value for name, value in recipe.items() if value is not None})

    target = Target.of(model)
    ngrams, over = building.estimate(plan, target, lambda message: click.echo(message, err=True))
    built = building.compile_model(ngrams, over, target)
    if dev:
        built = _tuned(built, target.folder, rows, phrases, not no_rescore)
    building.save(built, out)
    if write_arpa:
        try:
            arpa.write_arpa(ngrams, write_arpa)
        except OSError as error:
            raise InputError(f"{write_arpa}: {error.strerror}") from error
    slots = f", with slots {', '.join(built.slots)}" if built.slots else ""
    click.echo(f"{out}: a {ngrams.order}-gram model over {over}, {ngrams.size:,} n-grams{slots}")


def _transcribed_rows(dev: Path) -> list[Row]:
    from voxlane.evaluation.manifest import read_manifest

    rows = [row for row in read_manifest(dev) if row.has_text or row.channel_texts]
    if not any(row.text.strip() or row.channel_texts for row in rows):
        raise InputError(f"{dev}: no row has any text, so there is nothing to tune on")
    if missing := next((row.audio for row in rows if not row.audio.is_file()), None):
        raise InputError(f"{dev}: no such recording: {missing}")
    return rows


def _tuned(built: LanguageModel, model: Path, rows: list[Row], phrases: list[Phrase], rescore: bool) -> LanguageModel:
    from tqdm import tqdm

    from voxlane import Transcriber
    from voxlane.lm.tuning import examples_of, tune

    transcriber = Transcriber(model, punct=False, rescore=rescore)
    progress = tqdm(rows, desc="Tuning", unit="file", leave=False, disable=None)
    examples = (one for row in progress for one in examples_of(row, transcriber.encode(row.audio), phrases))
    tuning = tune(transcriber.model, built, examples, rescore=rescore)
    rates = f"{tuning.before.error_rate:.2%} before, {tuning.after.error_rate:.2%} after"
    if tuning.after.errors > tuning.before.errors:
        raise ModelError(
            f"the language model makes the dev set worse even at its best weights ({rates}), so nothing was written; "
            "build it from text that is closer to what is said"
        )
    weights = tuning.weights
    click.echo(f"Error rate on the dev set: {rates}")
    decoder = f", attention decoder {weights.decoder:g}" if transcriber.decoder.rescores else ""
    click.echo(f"Weights: language model {weights.lm:g}, unit bonus {weights.unit_bonus:g}{decoder}")
    return replace(built, weights=weights)
