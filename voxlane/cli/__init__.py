"""The `voxlane` command. Results go to stdout; progress and messages go to stderr."""

from typing import Any

import click

from voxlane.cli.business import business
from voxlane.cli.cluster import cluster, run
from voxlane.cli.eval import evaluate
from voxlane.cli.live import live
from voxlane.cli.lm import lm
from voxlane.cli.model import model
from voxlane.cli.punct import punct
from voxlane.cli.serve import serve
from voxlane.cli.simulate import simulate
from voxlane.cli.submit import submit
from voxlane.cli.transcribe import transcribe
from voxlane.errors import VoxlaneError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VoxlaneError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[transcribe, evaluate, model, lm, punct, serve, run, cluster, business, submit, live, simulate],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="voxlane", prog_name="voxlane")
def main() -> None:
    """Self-hosted speech-to-text for calls and recordings, in Mandarin and English."""
