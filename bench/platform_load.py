"""`voxlane serve` under faults and load. Run it from the checkout, with the test dependencies installed.

    python -m bench.platform_load kills|disk|fairness|ledger|upload
    python -m bench.platform_load fairness MODEL

`disk` mounts a small tmpfs, so it needs root. The model is the tiny test model unless one is named.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import numpy as np
from sqlalchemy import insert
from voxlane.services.common.ledger import businesses, jobs, schema, states
from voxlane.services.common.ledger.sqlite import SqliteLedger

from tests.servers import Server, site, until
from tests.sounds import WENET_MODELS, encode, mandarin, silence
from voxlane import Client

TINY = WENET_MODELS / "tiny-mandarin"
CLIP = encode(mandarin())


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def kills(folder):
    """1,000 jobs are submitted, with retries, while the server is killed 50 times."""
    chance = random.Random(0)
    with site() as receiver, Server(folder / "data", TINY) as server:
        business = server.business()
        with Client(server.url, business.key, retry_seconds=600) as client, ThreadPoolExecutor(2) as submitters:
            pending = []
            for _ in range(50):
                pending += [submitters.submit(client.submit, CLIP, callback_url=receiver.url) for _ in range(20)]
                time.sleep(chance.uniform(0.1, 2.5))
                server.kill()
                server.start()
            ids = [future.result() for future in pending]
            texts = Counter(client.result(job_id).text for job_id in ids)
            listed = list(client.jobs())
        events = defaultdict(set)
        until(lambda: len({body for _, _, body in receiver.requests}) >= len(ids))
        for _, headers, body in receiver.requests:
            events[json.loads(body)["data"]["id"]].add(headers["webhook-id"])
        time.sleep(2)
        print(f"{len(set(ids))} accepted, {len(listed)} in the ledger, {len(texts)} distinct text")
        print(f"{sum(len(job['attempts']) > 1 for job in listed)} were interrupted")
        print(f"{business.get('/v1/usage').json()['jobs']} usage records")
        print("objects:", dict(Counter(re.sub(r".*\.(\d+-)?|-\w+$", "", name) for name in server.objects())))
        print(f"jobs by their number of event ids: {dict(Counter(len(events[job_id]) for job_id in ids))}")
        print(f"{len(receiver.requests)} deliveries")


def disk(folder):
    """Uploads fill a real file system, then something else takes the reserve too."""
    (small := folder / "small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", small], check=True)
    try:
        (small / "ballast").write_bytes(bytes(10 << 20))
        with Server(small / "data", TINY, log=folder / "log", retry_seconds=0.1, lease_seconds=4) as server:
            business, ids = server.business(), []
            business.post("/v1/queue/pause")
            while (answer := business.post("/v1/jobs", files={"file": CLIP})).status_code == 202:
                ids.append(answer.json()["id"])
            print(f"{len(ids)} accepted, then {answer.status_code}: {answer.json()['detail']}")
            business.post("/v1/queue/resume")
            subprocess.run(["dd", "if=/dev/zero", f"of={small}/more", "bs=4k"], capture_output=True, check=False)
            time.sleep(6)
            print(
                "with no byte free:",
                business.post("/v1/jobs", files={"file": CLIP}).status_code,
                business.get("/v1/queue").json(),
            )
            for name in ("ballast", "more"):
                (small / name).unlink()
            print("with room again:", dict(Counter(business.client.job(job_id, wait=120)["state"] for job_id in ids)))
    finally:
        subprocess.run(["umount", small], check=True)


def fill(data, name, count, state, like):
    """Copies of the job `like`, written straight into the ledger. They share its audio."""
    ledger = SqliteLedger(data)
    for start in range(0, count, 50_000):
        with ledger.write() as tx:
            row = {**jobs.find(tx, like)._asdict(), "state": state, "idempotency_key": None}
            del row["seq"]
            rows = [row | {"id": jobs.new_id(), "batch": f"b{n % 100}"} for n in range(min(50_000, count - start))]
            tx.connection.execute(insert(schema.jobs), rows)
            states.tally(tx, businesses.named(tx, name).id, state, len(rows))
    ledger.close()


def fairness(folder, model=TINY):
    """One business borrows every lane for a 10-hour file and 10,000 jobs. Another sends short jobs."""
    clip, speech = CLIP, np.r_[mandarin(), silence(0.7)]
    minute = encode(np.resize(speech, 60 * 16000), codec="pcm_mulaw", rate=8000)
    header = minute[: minute.index(b"data") + 4] + b"\xff" * 4
    (folder / "long.wav").write_bytes(header[:4] + b"\xff" * 4 + header[8:] + minute[len(header) :] * 600)
    with Server(folder / "data", model) as server:
        busy, other = server.business(lanes=4, ceiling=8), server.business(lanes=4)
        chance = random.Random(0)

        def short_jobs(count):
            return [
                time.sleep(chance.random() / 2) or seconds(lambda: other.client.transcribe(clip)) for _ in range(count)
            ]

        alone = np.median(short_jobs(6)[1:])
        long_job = busy.client.submit(folder / "long.wav", priority=1)
        fill(server.data, busy.name, 10_000, "queued", busy.client.submit(clip))
        delays = np.array(short_jobs(40)) - alone
        job = busy.client.job(long_job)
        part = sum(job["stage_seconds"][stage] for stage in ("acoustic", "decoder")) / job["parts_done"]
        print(f"alone {alone:.2f} s; delay: median {np.median(delays):.2f} s, p95 {np.percentile(delays, 95):.2f} s")
        print(f"one part takes {part:.2f} s; the busy business holds {busy.get('/v1/queue').json()['lanes']}")


def ledger(folder):
    """Half of the ledger is done and half queued. Dispatching is timed from submission to the first attempt."""
    with Server(folder / "data", TINY) as server:
        business = server.business(lanes=0, backlog_limit=10**7)
        first = business.client.submit(encode(silence(0.1)), metadata={"a": "b"})
        for total, more in ((1000, 500), (1_000_000, 499_500)):
            for state in ("done", "queued"):
                fill(server.data, business.name, more, state, first)
            times = defaultdict(list)
            for _ in range(40):
                times["submit"].append(seconds(lambda: business.client.submit(b"x", priority=-1)))
                for query in ("", "&state=done", "&batch=b7", "&batch=b7&state=queued", "&metadata.a=b"):
                    times[f"list{query}"].append(seconds(lambda q=query: business.get(f"/v1/jobs?limit=5{q}")))
                job_id = business.client.submit(b"x", priority=1)
                started = time.time()
                server.change(business, lanes=1)
                until(lambda j=job_id: business.client.job(j)["started_at"])
                server.change(business, lanes=0)
                began = datetime.fromisoformat(business.client.job(job_id, wait=10)["started_at"]).timestamp()
                times["dispatch"].append(began - started)
            print(
                f"{total:,} jobs:", ", ".join(f"{name} {1000 * np.median(each):.1f} ms" for name, each in times.items())
            )


def upload(folder):
    with (folder / "big.wav").open("wb") as file:
        file.truncate(2 << 30)
    with Server(folder / "data", TINY) as server:
        client = server.business(lanes=0).client

        def peak():
            return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024

        client.submit(CLIP)
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # the peak starts again from now
        before, spent = peak(), seconds(lambda: client.submit(folder / "big.wav"))
        print(f"a 2 GiB upload took {spent:.0f} s and added {peak() - before:.0f} MB to the server's peak memory")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kills, disk, fairness, ledger, upload)}
    with tempfile.TemporaryDirectory() as scratch:
        parts[sys.argv[1]](Path(scratch), *sys.argv[2:])
