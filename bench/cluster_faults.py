"""Jobs flow through the cluster while everything in it is killed, frozen and repeated.

    python -m bench.cluster_faults [JOBS]

The servers are real, and the model is the tiny one. It exits with an error if any count at the end is wrong.
"""

import json
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sqlalchemy import func, select, update
from voxlane.services.common.ledger import schema

from tests.servers import site, until
from tests.sounds import WENET_MODELS, encode, mandarin, silence
from tests.stack.cluster import SERVICES, STAGES, Cluster
from tests.stack.infrastructure import SERVERS, Infrastructure
from tests.stack.saboteur import SABOTEUR
from voxlane import Client

LEASE_SECONDS = 6
CLIP, THREE_PARTS = encode(mandarin()), encode(np.tile(np.r_[mandarin(), silence(1)], 3))


def freeze(cluster, client, topic, stage):
    """A worker is frozen about to store an object, twice: thawed after its job is retried, and after it is erased."""
    kept = []
    for erase in (False, True):
        job_id = client.submit(CLIP, metadata={topic: "freeze"}, priority=1)
        until((cluster.data / job_id).exists, 300)
        if erase:
            client.request("DELETE", f"/v1/jobs/{job_id}")
        else:
            kept.append(job_id)
            for action in ("pause", "resume"):
                client.request("POST", f"/v1/jobs/{job_id}/{action}")
        time.sleep(1.5 * LEASE_SECONDS)
        cluster[stage].thaw()
    return kept


def main(count=2000):
    chance, settings = random.Random(0), {"lease_seconds": LEASE_SECONDS, "part_seconds": 3, "threads": 2}
    with (
        Infrastructure() as servers,
        site() as receiver,
        Cluster(
            servers, servers.folder / "voxlane", WENET_MODELS / "tiny-mandarin", launcher=SABOTEUR, **settings
        ) as cluster,
        Client(cluster.url, (business := cluster.business(lanes=12)).key, retry_seconds=600) as client,
        ThreadPoolExecutor(2) as submitters,
    ):
        victims = [*SERVICES, "triton", *SERVERS]
        faults = [
            *victims,
            *victims,
            "twice",
            "twice",
            *zip(("audio", "speech", "encoded", "words"), STAGES, strict=True),
        ]
        chance.shuffle(faults)
        ids, with_callback = [], []
        for numbers, fault in zip(np.array_split(range(count), len(faults)), faults, strict=True):
            audio = [CLIP if number % 10 else THREE_PARTS for number in numbers]
            pending = [submitters.submit(client.submit, one, callback_url=receiver.url) for one in audio]
            time.sleep(chance.uniform(0.5, 2))
            if fault == "twice":
                (cluster.data / "twice").touch()
                time.sleep(8)
                (cluster.data / "twice").unlink()
            elif fault in victims:
                (cluster.processes | servers.started)[fault].restart()
            else:
                ids += freeze(cluster, client, *fault)
            with_callback += [future.result() for future in pending]
            until(lambda: client.request("GET", "/v1/queue").json()["jobs"]["queued"] < 30, 600, 0.5)
            print(f"{len(with_callback)} submitted, after: {fault}", file=sys.stderr)
        ids += with_callback
        states = Counter(client.job(job_id, wait=300)["state"] for job_id in ids)
        texts, listed = {client.result(job_id).text for job_id in ids}, list(client.jobs())

        with cluster.ledger() as ledger:
            with ledger.write() as tx:  # the sweeps that wait an hour for a killed writer
                tx.run(update(schema.chores).where(~schema.chores.c.claimed).values(due_at=tx.now))

            def left(table, *conditions):
                with ledger.read() as tx:
                    return tx.run(select(func.count()).select_from(table).where(*conditions)).scalar_one()

            until(lambda: not left(schema.chores), 300, 0.5)
            rows = left(schema.parts) + left(schema.lanes, schema.lanes.c.job_id.is_not(None))
        events = defaultdict(set)
        for _, headers, body in receiver.requests:
            events[json.loads(body)["data"]["id"]].add(headers["webhook-id"])
        objects = Counter(key.split("/")[1] for key in cluster.objects())
        found = {
            "jobs in the ledger": (len(listed), len(ids)),
            "done": (states["done"], len(ids)),
            "distinct texts": (len(texts), 2),
            "usage records": (business.get("/v1/usage").json()["jobs"], len(ids)),
            "jobs with one event id": (sum(len(events[job_id]) == 1 for job_id in with_callback), count),
            "jobs with two objects": (sum(objects[job_id] == 2 for job_id in ids), len(ids)),
            "objects": (objects.total(), 2 * len(ids)),
            "parts and lanes still held": (rows, 0),
        }
        outcomes = Counter(attempt["outcome"] for job in listed for attempt in job["attempts"])
        errors = Counter(line["exc_info"][-200:] for line in cluster.log_lines() if "exc_info" in line)
    print(f"{len(faults)} faults. Attempts by outcome: {dict(outcomes)}. Tracebacks logged: {dict(errors)}")
    for name, (got, expected) in found.items():
        print(f"{name}: {got}, expected {expected}")
    return any(got != expected for got, expected in found.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
