"""`voxlane model`: import, publish and list acoustic models."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from voxlane.cli.cluster import ledger_and_store
from voxlane.cli.recognition import PATH
from voxlane.cli.serve import named_models

if TYPE_CHECKING:
    from voxlane.acoustic.card import Precision


@click.group()
def model() -> None:
    """Import, publish and list acoustic models."""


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


@model.command()
@click.argument("models", nargs=-1, required=True, metavar="[NAME=]MODEL...")
@click.option(
    "--precision", type=click.Choice(["int8", "fp16"]), default="int8", help="For a GPU, fp16. [default: int8]"
)
def publish(models: tuple[str, ...], precision: Precision) -> None:
    """Make these the models that a cluster serves. The first is the default.

    A folder that is already imported is published as it is.
    """
    from voxlane.acoustic.card import FILE_NAME
    from voxlane.acoustic.store import import_model, locate

    with ledger_and_store() as (ledger, objects):
        from voxlane.services.cluster.models import publish

        folders = {}
        for number, (name, source) in enumerate(named_models(models).items()):
            if precision == "int8" or (Path(source) / FILE_NAME).is_file():
                folders[name] = locate(source, progress=True)
            else:
                folders[name] = objects.scratch / str(number)
                import_model(source, folders[name], precision=precision, progress=True)
        for served in publish(ledger, objects, folders):
            click.echo(f"{served.name}: version {served.version}")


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
