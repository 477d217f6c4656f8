"""`voxlane business`."""

from pathlib import Path

import click

from voxlane.cli.serve import data_option


@click.group()
def business() -> None:
    """Manage the businesses of a server, running or not."""


@business.command()
@click.argument("name")
@click.option(
    "--lanes", type=click.IntRange(0, 10_000), help="Recordings in progress at once. [default: 8, or 2 a core]"
)
@data_option
def add(name: str, lanes: int | None, data: Path | None) -> None:
    """Add a business, and print its API key. The key is shown only this once."""
    from voxlane.services.common.ledger import businesses
    from voxlane.services.common.ledger.opening import open_ledger
    from voxlane.services.common.options import check_name
    from voxlane.services.common.settings import read_settings

    check_name(name, "business")
    ledger = open_ledger(read_settings(data=data))
    with ledger.write() as tx:
        terms = businesses.Terms() if lanes is None else businesses.Terms(lanes=lanes)
        _, key = businesses.add_key(tx, businesses.add(tx, name, terms))
    ledger.close()
    click.echo(key)
