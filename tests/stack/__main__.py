"""The whole cluster on this machine, until Ctrl-C. scripts/stack runs this."""

import secrets
import signal
import sys

import click

from tests.stack.cluster import SERVICES, Cluster
from tests.stack.infrastructure import Infrastructure
from tests.stack.programs import Unavailable


@click.command()
@click.argument("models", nargs=-1, required=True, metavar="[NAME=]MODEL...")
@click.option("--instances", default=1, show_default=True, help="Of each model on Triton.")
def main(models, instances):
    """Start real Kafka, Triton, MinIO, PostgreSQL and Redis and every service, on loopback. Nothing is kept."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    key = secrets.token_urlsafe()
    options = {"services": (*SERVICES, "live"), "instances": instances, "admin_key": key}
    try:
        with (
            Infrastructure() as servers,
            Cluster(servers, servers.folder / "voxlane", *models, **options) as cluster,
        ):
            settings = cluster.environment | {"VOXLANE_URL": cluster.url, "VOXLANE_API_KEY": cluster.business().key}
            script = cluster.data / "environment"
            script.write_text("".join(f"export {name}='{value}'\n" for name, value in settings.items()))
            click.echo(f"The console is at {cluster.url}/console, and the admin key is {key}")
            click.echo(f"Logs are in {cluster.data}. For the settings and a business's key:\n. {script}")
            signal.pause()
    except Unavailable as error:
        raise click.ClickException(str(error)) from None


main()
