"""`voxlane punct`: train, score and run punctuation models."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import click

from voxlane.cli.recognition import PATH
from voxlane.errors import InputError, ModelError
from voxlane.text.spoken import LANGUAGES

# Small steps adapt a trained model without erasing it; a new one needs large ones.
_ADAPTING_RATE = 0.001
_FRESH_RATE = 0.004

_language = click.option("--language", type=click.Choice(LANGUAGES), required=True, help="The language of the text.")
_model = click.option("--punct", "folder", type=PATH, metavar="DIR", help="A trained model. [default: the shipped one]")
_files = click.argument("files", nargs=-1, required=True, type=PATH)


@click.group()
def punct() -> None:
    """Train, score and run punctuation models."""


@punct.command()
@_files
@_language
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new folder for the model.")
@click.option("--start", type=PATH, metavar="DIR", help="The model to go on from. [default: the shipped one]")
@click.option("--from-scratch", is_flag=True, help="Start from random weights.")
@click.option("--embeddings", metavar="MODEL", help="Start from this BERT model's embeddings (a folder or a hub name).")
@click.option("--epochs", type=click.IntRange(1), help="Passes over the text. [default: 5; up to 20 if it is short]")
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 0.1, min_open=True),
    help=f"The peak rate. [default: {_ADAPTING_RATE} from a trained model, otherwise {_FRESH_RATE}]",
)
@click.option(
    "--dropout", type=click.FloatRange(0, 0.7), default=0.1, show_default=True, help="Raise it for many epochs."
)
@click.option(
    "--clean-share",
    type=click.FloatRange(0, 1),
    default=0.0,
    show_default=True,
    help="The share of the text that gets no simulated errors or pauses.",
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--threads", type=click.IntRange(1, 256), default=1, show_default=True)
def train(
    files: tuple[Path, ...],
    language: str,
    out: Path,
    start: Path | None,
    from_scratch: bool,
    embeddings: str | None,
    epochs: int | None,
    learning_rate: float | None,
    dropout: float,
    clean_share: float,
    seed: int,
    threads: int,
) -> None:
    """Train a model on FILES of punctuated text. Name a file twice to give it twice the weight."""
    if sum(map(bool, (start, from_scratch, embeddings))) > 1:
        raise InputError("choose only one of --start, --from-scratch and --embeddings")
    if not find_spec("torch"):
        raise ModelError("training needs torch: run pip install '.[torch]' in the checkout")
    from voxlane.text.punctuation import corpus, training
    from voxlane.text.punctuation.folder import shipped_folder

    if not (from_scratch or embeddings):
        start = start or shipped_folder(language)
    learning_rate = learning_rate or (_ADAPTING_RATE if start else _FRESH_RATE)
    sentences = [sentence for file in files for sentence in corpus.read_sentences(file, language)]
    epochs = epochs or training.usual_epochs(sentences)
    recipe = training.Recipe(language, epochs, learning_rate, dropout, clean_share, start, embeddings, seed, threads)
    training.train(sentences, recipe, out)
    click.echo(f"Wrote {out}. Use it with --punct {out}", err=True)


@punct.command("eval")
@_files
@_language
@_model
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with scores as fractions.")
def evaluate(files: tuple[Path, ...], language: str, folder: Path | None, as_json: bool) -> None:
    """Score a model on FILES of punctuated text, with their lines joined."""
    from voxlane.text.punctuation import corpus, scoring
    from voxlane.text.punctuation.tagger import Tagger

    tagger = Tagger(language, folder)
    tokens = [token for file in files for sentence in corpus.read_sentences(file, language) for token in sentence]
    scores = scoring.evaluate(tagger, tokens)
    if as_json:
        click.echo(json.dumps({name: asdict(score) for name, score in scores.items()}))
        return
    click.echo(f"{'mark':8} {'precision':>9} {'recall':>7} {'F1':>6} {'count':>7}")
    for name, s in scores.items():
        click.echo(f"{name:8} {100 * s.precision:9.1f} {100 * s.recall:7.1f} {100 * s.f1:6.1f} {s.count:7}")


@punct.command()
@_language
@_model
def apply(language: str, folder: Path | None) -> None:
    """Punctuate UTF-8 lines from stdin, printing one line for each."""
    from voxlane.text.punctuation.punctuator import Punctuator

    punctuator = Punctuator(language, folder)
    lines = (line for chunk in sys.stdin.buffer for line in chunk.splitlines())
    for number, line in enumerate(lines, 1):
        try:
            text = line.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"line {number} of the input is not UTF-8; convert it, for example with iconv") from error
        click.echo(punctuator.punctuate_text(text))
