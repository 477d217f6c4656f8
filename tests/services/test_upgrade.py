"""A data folder that version 0.1.0 wrote, kept with that version's answers. An object that is null is the clip."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from voxlane.services.common.catalog import version_of

from tests.servers import Server
from voxlane import Client
from voxlane.acoustic.store import locate

STORED = json.loads((Path(__file__).parents[1] / "data" / "ledger-0001.json").read_text("utf-8"))


def holds(now, before):
    """Answers may have gained fields."""
    if isinstance(before, dict):
        return all(holds(now[name], value) for name, value in before.items())
    if isinstance(before, list):
        return all(holds(*pair) for pair in zip(now, before, strict=True))
    return now == before


def test_everything_stored_by_the_first_release_is_still_there(tmp_path, tiny_model, clip):
    data, folder = tmp_path / "data", locate(tiny_model)
    for name, text in STORED["objects"].items():
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).write_bytes(clip if text is None else text.encode())
    paused, _, done = STORED["answers"]["/v1/jobs"]["jobs"]
    version = done["resources"]["model"]["version"]

    def here(text):
        return text.replace("MODEL_FOLDER", str(folder)).replace(version, version_of(folder))

    with closing(sqlite3.connect(data / "ledger.sqlite")) as database:
        database.executescript(here("\n".join(STORED["sql"])))
    with Server(data, f"tiny={tiny_model}") as server, Client(server.url, "a-key-for-tests") as client:
        for path, before in json.loads(here(json.dumps(STORED["answers"]))).items():
            assert holds(client.request("GET", path).json(), before), path
        assert [job["id"] for job in client.jobs(**{"metadata.note": done["metadata"]["note"]})] == [done["id"]]
        assert (
            client.submit(clip, hotword_lists=["words"], metadata=done["metadata"], idempotency_key="first")
            == done["id"]
        )
        client.request("POST", "/v1/queue/resume")
        assert [hit.phrase for hit in client.result(paused["id"]).hotwords] == ["货拉拉", "见面"]
