"""`voxlane simulate`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from voxlane.errors import InputError


@click.command()
@click.option("--audio-hours", type=float, help="Audio in the day, without the burst. [default: 300000]")
@click.option("--businesses", type=int, help="Each has a pool of its own. [default: 20]")
@click.option("--peak", type=float, help="The two daily peaks, as a multiple of the mean. [default: 3]")
@click.option("--burst", type=float, help="One business adds this multiple of the mean for 30 minutes. [default: 1]")
@click.option("--job-seconds", type=float, help="The mean length of a recording. [default: 120]")
@click.option("--start-seconds", type=float, help="How long a Pod takes to become ready. [default: 90]")
@click.option("--budget-cores", type=float, help="The most that voxlane's policy may ask for.")
@click.option("--partitions", type=int, help="Of each topic: the most workers in a stage. [default: 32]")
@click.option("--cost", "costs", multiple=True, metavar="STAGE=SECONDS", help="Core-seconds for an hour of audio.")
@click.option("--price", type=click.FloatRange(0, 1e9), help="Of one core for an hour.")
@click.option("--seed", type=int, help="[default: 0]")
@click.option(
    "--plot", "picture", type=click.Path(dir_okay=False, path_type=Path), help="A .png, .svg or .pdf to write."
)
def simulate(costs: tuple[str, ...], price: float | None, picture: Path | None, **options: Any) -> None:
    """Play a day of load through the autoscaler, and print how it did and what to provision."""
    from pydantic import ValidationError

    from voxlane.services.scheduler.autoscaler.config import Policy
    from voxlane.services.scheduler.autoscaler.simulation import report
    from voxlane.services.scheduler.autoscaler.simulation.comparison import compare
    from voxlane.services.scheduler.autoscaler.simulation.day import Scenario

    if picture and not find_spec("matplotlib"):
        raise InputError("--plot needs matplotlib: install voxlane with the `plot` extra")
    if picture and not (picture.suffix.lower() in (".png", ".svg", ".pdf") and picture.parent.is_dir()):
        raise InputError(f"{picture}: name a .png, .svg or .pdf file in a folder that exists")
    given = {name: value for name, value in options.items() if value is not None}
    try:
        scenario = Scenario(**{name: given.pop(name) for name in Scenario.model_fields if name in given})
        policy = Policy(**given, costs=dict(cost.partition("=")[::2] for cost in costs))
    except ValidationError as error:
        names = [
            " ".join(map(str, fault["loc"])).replace("_", "-").replace("costs", "cost") for fault in error.errors()
        ]
        faults = (f"--{name}: {fault['msg']}" for name, fault in zip(names, error.errors(), strict=True))
        raise InputError("; ".join(faults)) from None
    run = compare(scenario, policy)
    click.echo(report.scalers_table(run) + "\n" + report.sizing_table(run, price), nl=False)
    if picture:
        from voxlane.services.scheduler.autoscaler.simulation.plot import plot

        plot(run, picture)
