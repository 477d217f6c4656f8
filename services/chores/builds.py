"""Building a language model from a business's text.

`voxlane lm build` does the work, quality gate included, in a process of its own: a large build takes gigabytes.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from voxlane.lm.folder import LanguageModel

from ..common.catalog import ServedModel, units_of
from ..common.ledger import jobs, resources
from ..common.ledger.database import Record
from ..common.logs import log
from ..common.objects import new_key
from ..common.platform import Platform
from ..common.problems import Problem

MAX_TRIES = 3
TIMEOUT_SECONDS = 6 * 3600
REFUSED = "Error: "

_one_at_a_time = threading.Lock()


def build(platform: Platform, chore: Record) -> None:
    with platform.ledger.read() as tx:
        resource = resources.find(tx, chore.subject)
    if not resource or resource.state != "building":
        return
    key: str | None = None
    try:
        if chore.tries > MAX_TRIES:
            raise Problem("internal_error", f"the build stopped without a result {MAX_TRIES} times")
        with _one_at_a_time, tempfile.TemporaryDirectory(dir=platform.objects.scratch) as folder:
            key, details = _build(platform, resource, Path(folder))
    except Problem as problem:
        if problem.passing:
            raise
        details = {"error": problem.detail}
    with platform.ledger.write() as tx:
        resources.settle(tx, resource, key, **details)
    log.info("language model built", extra={"resource_id": resource.id, "ready": bool(key)})


def _build(platform: Platform, resource: Record, folder: Path) -> tuple[str, dict[str, Any]]:
    objects, details = platform.objects, resource.details
    model = ServedModel(**details["model"])

    def copy(key: str, name: str) -> str:
        with objects.local(key) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
        return name

    (folder / "model").mkdir()
    imported = str(platform.catalog.folder(model, folder / "model"))
    command = [sys.executable, "-P", "-m", "voxlane", "lm", "build", "--model", imported, "--out", "lm"]
    command += ["--text", copy(details["text_key"], "text.gz" if details["gzipped"] else "text")]
    if details["order"]:
        command += ["--order", str(details["order"])]
    if details["dev_key"]:
        rows = json.loads(objects.get(details["dev_key"]))
        with platform.ledger.read() as tx:
            heard = [jobs.get(tx, resource.business_id, row["job_id"]) for row in rows]
        listed = (
            {"audio": copy(job.audio_key, job.id), "text": row["text"]} for job, row in zip(heard, rows, strict=True)
        )
        (folder / "dev.jsonl").write_text("".join(json.dumps(row) + "\n" for row in listed))
        command += ["--dev", "dev.jsonl"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)
    if result.returncode and REFUSED in result.stderr and "Traceback" not in result.stderr:
        raise Problem("invalid_request", result.stderr.partition(REFUSED)[2].strip())
    result.check_returncode()

    slots = list(LanguageModel.open(folder / "lm", units_of(platform.catalog.card(model))).slots)
    key = new_key("resources", resource.id, "lm")
    with closing(objects.upload()) as upload:
        with tarfile.open(upload.path, "w") as archive:
            archive.add(folder / "lm", ".")
        upload.commit(key)
    return key, {"slots": slots, "report": result.stdout.strip().splitlines()}
