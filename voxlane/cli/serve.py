"""`voxlane serve`."""

import re
from pathlib import Path

import click

from voxlane.cli.recognition import PATH
from voxlane.errors import InputError

data_option = click.option(
    "--data", type=PATH, metavar="DIR", help="The ledger and all stored files. [default: voxlane-data]"
)


@click.command()
@click.option(
    "--model", "models", multiple=True, required=True, metavar="[NAME=]MODEL", help="The first is the default."
)
@data_option
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Parts to encode at once. [default: one a core]")
def serve(models: tuple[str, ...], data: Path | None, host: str, port: int, threads: int | None) -> None:
    """Run the whole platform in this process."""
    from voxlane.services import server
    from voxlane.services.common.settings import read_settings

    server.serve(read_settings(data=data, threads=threads), named_models(models), host, port)


def named_models(models: tuple[str, ...]) -> dict[str, str]:
    named = dict(map(_named, models))
    if len(named) < len(models):
        raise InputError("two models have one name: give each as NAME=MODEL")
    return named


def _named(model: str) -> tuple[str, str]:
    name, separator, source = model.partition("=")
    if separator and not Path(model).exists():
        return name, source
    return re.sub(r"[^\w.-]", "-", Path(model).resolve().name.removesuffix(".tar.gz")).strip(".-")[:64], model
