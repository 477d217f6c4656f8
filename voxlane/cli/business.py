"""`voxlane business`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from voxlane.cli.serve import data_option


@click.group()
def business() -> None:
    """Manage the businesses of a server, running or not. With VOXLANE_DATABASE_URL, those of a cluster."""


@business.command()
@click.argument("name")
@click.option(
    "--lanes", type=click.IntRange(0, 10_000), help="Recordings in progress at once. [default: 8, or 2 a core]"
)
@click.option("--live-lanes", type=click.IntRange(0, 10_000), help="Live streams at once. [default: 8]")
@data_option
def add(name: str, data: Path | None, **terms: Any) -> None:
    """Add a business, and print its API key. The key is shown only this once."""
    from voxlane.services.common.ledger import businesses
    from voxlane.services.common.options import check_name

    check_name(name, "business")
    given = businesses.Terms(**{term: value for term, value in terms.items() if value is not None})
    with _writing(data) as tx:
        _, key = businesses.add_key(tx, businesses.add(tx, name, given))
    click.echo(key)


@business.command()
@click.argument("name")
@data_option
def key(name: str, data: Path | None) -> None:
    """Print a new API key for a business. Its other keys keep working."""
    from voxlane.services.common.ledger import businesses

    with _writing(data) as tx:
        _, secret = businesses.add_key(tx, businesses.named(tx, name))
    click.echo(secret)


@business.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_option
def apply(file: Path, data: Path | None) -> None:
    """Add the businesses of a YAML or JSON file, and set the terms that it gives. All of it takes effect, or none.

    \b
    freight:
      terms: {lanes: 200, enforced: {redact: true}}
      key_variable: FREIGHT_KEY     # holds its first key; read only while it has none
    """
    from voxlane.services.common.ledger import declared

    wanted = declared.read_declared(file)
    with _writing(data) as tx:
        declared.apply(tx, wanted)
    click.echo(f"Businesses applied: {', '.join(wanted) or 'none'}", err=True)


@contextmanager
def _writing(data: Path | None) -> Iterator[Any]:
    from voxlane.services.common.ledger.opening import open_ledger
    from voxlane.services.common.settings import read_settings

    with closing(open_ledger(read_settings(data=data))) as ledger, ledger.write() as tx:
        yield tx
