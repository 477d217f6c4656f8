"""`voxlane model`: import and list acoustic models."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from voxlane.cli.recognition import PATH

if TYPE_CHECKING:
    from voxlane.acoustic.card import Precision


@click.group()
def model() -> None:
    """Import and list acoustic models."""


@model.command("import")
@click.argument("source")
@click.argument("out", type=PATH)
@click.option("--checkpoint", type=PATH, metavar="FILE", help="Which *.pt of a WeNet experiment to take.")
@click.option("--precision", type=click.Choice(["int8", "fp32", "fp16"]), default="int8", show_default=True)
def import_(source: str, out: Path, checkpoint: Path | None, precision: Precision) -> None:
    """Convert SOURCE into the new folder OUT.

    SOURCE is zh, en, hf:OWNER/NAME, a Hugging Face model folder, or a WeNet package or experiment folder.
    """
    from voxlane.acoustic.store import import_model

    import_model(source, out, checkpoint=checkpoint, precision=precision, progress=True)
    click.echo(_describe(out))


@model.command("list")
def list_() -> None:
    """List the built-in models, and everything in the cache."""
    from voxlane.acoustic.store import NAMED, cached_folder, cached_models

    for name, description in NAMED.items():
        state = "cached" if cached_folder(name).exists() else "downloaded on first use"
        click.echo(f"{name}: {description} ({state})")
    for folder in cached_models():
        click.echo(_describe(folder))


def _describe(folder: Path) -> str:
    from voxlane.acoustic.card import ModelCard

    card = ModelCard.read(folder)
    megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    return f"{folder}: {card.source}, {card.language}, {card.precision}, {len(card.symbols)} units, {megabytes:.0f} MB"
