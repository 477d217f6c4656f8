"""`voxlane submit`."""

import hashlib
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from voxlane.cli.console import print_message, print_result, progress_bar
from voxlane.cli.recognition import PATH
from voxlane.errors import AudioError, InputError, ServerError

UPLOADS_AT_ONCE = 4
# Refusals that concern one recording. Any other would meet the rest as well.
ROW_FAULTS = ("too_large", "idempotency_conflict")


@click.command()
@click.argument("manifest", type=PATH)
@click.option("--url", required=True, envvar="VOXLANE_URL", show_envvar=True)
@click.option("--batch", required=True, metavar="NAME", help="Run again with the same name to go on where it stopped.")
@click.option("--api-key", required=True, envvar="VOXLANE_API_KEY", show_envvar=True, metavar="KEY")
@click.option("--model", metavar="NAME", help="A served model.")
@click.option("--lm", metavar="NAME", help="One of the business's language models.")
@click.option("--hotword-list", "hotword_lists", multiple=True, metavar="NAME", help="One of the business's lists.")
@click.option("--priority", type=int)
@click.option("--callback-url", metavar="URL")
@click.option("--redact", is_flag=True, default=None)
def submit(
    manifest: Path, url: str, batch: str, api_key: str, hotword_lists: tuple[str, ...], **options: object
) -> None:
    """Queue every recording of a manifest, and print a line of JSON with the job of each."""
    from voxlane.client import Client
    from voxlane.evaluation.manifest import read_manifest

    rows = {os.path.relpath(row.audio, manifest.parent): row for row in read_manifest(manifest, needs_text=False)}
    # The folder is part of a recording's identity: another day's manifest may well use the same names.
    identities = {
        name: hashlib.sha256(os.fsencode(f"{batch}\n{row.audio.resolve()}")).hexdigest() for name, row in rows.items()
    }
    failed = False
    with Client(url, api_key, retry_seconds=0) as probe:  # a wrong address or key shows at once
        known = {job["metadata"].get("source"): job["id"] for job in probe.jobs(batch=batch)}
    with Client(url, api_key, retry_seconds=24 * 3600) as client, progress_bar(len(rows)) as bar:

        def send(name: str) -> str | Exception:
            identity = identities[name]
            labels = {"audio": name[-1024:], "source": identity}
            settings: dict[str, Any] = {
                "batch": batch,
                "metadata": labels,
                "hotword_lists": list(hotword_lists) or None,
                **options,
            }
            try:
                return known.get(identity) or client.submit(
                    rows[name].audio, hotwords=rows[name].hotwords, idempotency_key=identity, **settings
                )
            except (AudioError, InputError, ServerError) as error:
                return error

        uploads = ThreadPoolExecutor(UPLOADS_AT_ONCE)
        try:
            for name, result in zip(rows, uploads.map(send, rows), strict=True):
                bar.update()
                if isinstance(result, str):
                    print_result(json.dumps({"audio": name, "id": result}, ensure_ascii=False) + "\n")
                elif isinstance(result, ServerError) and result.code not in ROW_FAULTS:
                    raise result
                else:
                    print_message(f"Error: {result}" if isinstance(result, AudioError) else f"Error: {name}: {result}")
                    failed = True
        finally:
            uploads.shutdown(wait=False, cancel_futures=True)
    sys.exit(failed)
