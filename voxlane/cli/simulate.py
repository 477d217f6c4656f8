"""`voxlane simulate`."""

import click


@click.command(hidden=True)
def simulate() -> None:
    raise click.ClickException("not built yet")
