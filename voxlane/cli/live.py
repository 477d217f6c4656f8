"""`voxlane live`."""

import click


@click.command(hidden=True)
def live() -> None:
    raise click.ClickException("not built yet")
