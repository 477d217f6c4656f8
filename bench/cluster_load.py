"""The cluster's speed and cost, on real servers. Run it from the checkout, with the test dependencies installed.

    python -m bench.cluster_load ledger|gateway
    python -m bench.cluster_load spread DATA
    python -m bench.cluster_load cost DATA [CALLS]

`cost` and `spread` use `en`.
"""

import asyncio
import json
import resource
import subprocess
import sys
import time
import uuid
from contextlib import closing, suppress
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from sqlalchemy import select, text
from voxlane.services.common.ledger import attempts, businesses, parts, schema, states
from voxlane.services.common.ledger.postgres import PostgresLedger
from voxlane.services.common.messages import Message
from voxlane.services.common.platform import Platform
from voxlane.services.common.worker import Stale, Work

from bench.sets import load, rows, save
from tests.servers import until
from tests.sounds import WENET_MODELS, encode, mandarin
from tests.stack.cluster import SERVICES, VOXLANE, Cluster
from tests.stack.infrastructure import Infrastructure
from voxlane import Transcriber

TINY = WENET_MODELS / "tiny-mandarin"
WAITING = 1_000_000
SECONDS = 20
COMPLETERS = 3


def cpu(cluster):
    everything = cluster.processes | cluster.infrastructure.started
    return {name: process.cpu_seconds() for name, process in everything.items()}


def cpu_since(cluster, before):
    return {name: seconds - before[name] for name, seconds in cpu(cluster).items()}


def fill(cluster, business):
    """Copies of one job, written straight into the ledger."""
    business.client.submit(audio_url="http://127.0.0.1/call.wav")
    copied = ", ".join(column.name for column in schema.jobs.c if column.name not in ("seq", "id", "idempotency_key"))
    with cluster.ledger() as ledger, ledger.write() as tx:
        tx.run(text("UPDATE jobs SET duration = 120"))
        source = f"SELECT 'job_' || left(md5(n::text), 24), {copied} FROM jobs, generate_series(1, {WAITING}) n"
        tx.run(text(f"INSERT INTO jobs (id, {copied}) {source}"))
        states.tally(tx, businesses.named(tx, business.name).id, "queued", WAITING)
        tx.run(text("ANALYZE; CHECKPOINT"))


def complete(url, share):
    """Stands where the last stage does: one fenced, durable transaction for each job."""
    lane = schema.lanes.c
    mine = select(lane.holder_id, lane.job_id, lane.attempt)
    mine = mine.where(lane.announced, lane.job_id.is_not(None), lane.number % COMPLETERS == share)
    with closing(PostgresLedger(url, 60)) as ledger:
        platform = Platform(None, ledger, None, None, None)
        while True:
            with ledger.read() as tx:
                running = tx.all(mine)
            for held in running:
                with suppress(Stale):
                    Work(platform, Message("words", *held), None, 0).record(
                        lambda tx, job: attempts.succeed(tx, job, "key", stage_seconds=parts.spent(job, punct=1))
                    )
            time.sleep(0 if running else 0.01)


def ledger(servers):
    """The real scheduler dispatches to Kafka from a million waiting jobs, and other processes complete them."""
    with Cluster(servers, servers.folder / "voxlane", TINY, services=("gateway", "scheduler")) as cluster:
        business = cluster.business(lanes=0, backlog_limit=10 * WAITING)
        fill(cluster, business)
        url = cluster.environment["VOXLANE_DATABASE_URL"]
        completers = [get_context("spawn").Process(target=complete, args=(url, n)) for n in range(COMPLETERS)]
        for completer in completers:
            completer.start()
        cluster.change(business, lanes=2000)

        def done():
            return business.get("/v1/queue").json()["jobs"]["done"]

        until(lambda: done() > 2000, pause=0.5)
        first, before, started = done(), cpu(cluster), time.perf_counter()
        time.sleep(SECONDS)
        count, seconds, spent = done() - first, time.perf_counter() - started, cpu_since(cluster, before)
        for completer in completers:
            completer.kill()
    print(f"{count / seconds:.0f} jobs a second dispatched and completed, with {WAITING:,} waiting")
    print("CPU ms a job:", {name: round(1000 * spent[name] / count, 2) for name in ("scheduler", "postgres", "kafka")})


def gateway(servers):
    """16 clients submit by URL, each request with an Idempotency-Key, to one gateway with a million jobs waiting."""
    body = json.dumps({"audio_url": "s3://calls/2027/call.wav"})

    async def client(port, key, deadline):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"POST /v1/jobs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\nContent-Type: application/json\r\n"
        times = []
        while (started := time.perf_counter()) < deadline:
            writer.write(f"{head}Idempotency-Key: {uuid.uuid4()}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 202"), answer
            await reader.readexactly(int(answer.partition(b"content-length: ")[2].partition(b"\r")[0]))
            times.append(time.perf_counter() - started)
        writer.close()
        return times

    async def clients(*arguments):
        return np.hstack(await asyncio.gather(*(client(*arguments) for _ in range(16))))

    with Cluster(servers, servers.folder / "voxlane", TINY, services=("gateway", "scheduler")) as cluster:
        business = cluster.business(lanes=0, backlog_limit=10 * WAITING, s3_prefixes=["s3://calls"])
        fill(cluster, business)
        before = cpu(cluster)
        times = asyncio.run(clients(cluster.port, business.key, time.perf_counter() + SECONDS))
        spent = cpu_since(cluster, before)
    print(f"{len(times) / SECONDS:.0f} accepted a second; p99 {1000 * np.percentile(times, 99):.0f} ms")
    print("CPU ms a job:", {name: round(1000 * spent[name] / len(times), 2) for name in ("gateway", "postgres")})


def calls(data, folder, count, seconds):
    """Stereo 8 kHz recordings, cut at different places from the calls' sides laid end to end."""
    sides = np.hstack([side for row in rows(data, "calls") for side in load(row["audio"], 8000)])
    for n in range(count):
        pair = [np.resize(np.roll(sides, -8000 * (37 * n + lag)), 8000 * seconds) for lag in (0, 190)]
        yield save(folder / f"call-{seconds}-{n}.wav", [np.array(pair)], 8000)


def cli_cpu(*files):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*VOXLANE, "transcribe", *files, "--model", "en"], capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def small_networks_cpu(files):
    """Of the networks that run in our services, and not in Triton: the speech check, the CTC head and the tagger."""
    from onnxruntime import InferenceSession  # after voxlane, which turns its telemetry off

    run, spent = InferenceSession.run, []

    def timed(session, outputs, inputs):
        started, result = time.thread_time(), run(session, outputs, inputs)
        spent.append(0 if "features" in inputs else time.thread_time() - started)
        return result

    with patch.object(InferenceSession, "run", timed):
        list(Transcriber("en").transcribe_many(files))
    return sum(spent)


def cost(servers, data, count=96):
    """CPU time of every process, servers included, against the CLI's without its start-up."""
    files, hours = list(calls(data, servers.folder, int(count), 120)), int(count) / 30
    (clip := servers.folder / "clip.wav").write_bytes(encode(mandarin()))
    (empty := servers.folder / "empty.wav").write_bytes(b"")
    cli = cli_cpu(*files) - min(cli_cpu(empty) for _ in range(2))
    settings = {"kafka_partitions": 32, "threads": 4}
    with Cluster(servers, servers.folder / "voxlane", "en", instances=2, **settings) as cluster:
        client = cluster.business().client

        def run(files):
            ids = [client.submit(file) for file in files]
            for job_id in ids:
                client.result(job_id)
            until(lambda: len(cluster.objects(ids[-1])) == 2, pause=0.2)

        run(files[:2])
        before = cpu(cluster)
        run(files)
        spent = cpu_since(cluster, before)
        before = cpu(cluster)
        time.sleep(SECONDS)
        idle = sum(cpu_since(cluster, before).values()) / SECONDS
        ways, times = (Transcriber("en"), client), []
        for way in 12 * ways:
            time.sleep(0.3)
            started = time.perf_counter()
            way.transcribe(clip)
            times.append(time.perf_counter() - started)
    local, served = 1000 * np.median(np.reshape(times, (-1, 2)), axis=0)
    ours = sum(spent[service] for service in SERVICES)
    print("core-seconds an audio hour:", {name: round(seconds / hours, 1) for name, seconds in spent.items()})
    print(
        f"the stack {sum(spent.values()) / hours:.1f}, the CLI {cli / hours:.1f}: {sum(spent.values()) / cli - 1:+.1%}"
    )
    networks = 4 * small_networks_cpu(files[::4])
    print(f"our services: {3600 * hours / ours:.0f} times real time a core")
    print(f"  without their small networks: {3600 * hours / (ours - networks):.0f}")
    print(f"the idle stack: {idle:.1%} of a core")
    print(f"a 5 s clip: {local:.0f} ms in process, {served - local:.0f} ms more through the stack")


def spread(servers, data):
    """One 12-minute call, on one Triton instance with one acoustic worker, and then on two of each."""
    (long,), (short,) = calls(data, servers.folder, 1, 720), calls(data, servers.folder, 1, 120)
    times = []
    for instances in (1, 2):
        settings = {"kafka_partitions": 32, "threads": 2, "lease_seconds": 12}
        with Cluster(servers, servers.folder / f"on-{instances}", "en", instances=instances, **settings) as cluster:
            if instances == 2:
                cluster.add("acoustic", "second").wait_until_ready()
            client = cluster.business().client
            client.transcribe(short)
            started = time.perf_counter()
            expected = client.transcribe(long)
            times.append(time.perf_counter() - started)
            if instances == 2:
                kill_mid_file(cluster, client, long, expected)
    print(f"one instance {times[0]:.1f} s, two {times[1]:.1f} s: {1 - times[1] / times[0]:.0%} sooner")


def kill_mid_file(cluster, client, audio, expected):
    from tritonclient.grpc import InferenceServerClient

    def runs():
        with InferenceServerClient(cluster.environment["VOXLANE_TRITON_ADDRESS"]) as triton:
            return sum(model.inference_count for model in triton.get_inference_statistics().model_stats)

    start = runs()
    client.transcribe(audio)
    undisturbed, job_id = runs() - start, client.submit(audio)
    until(lambda: client.job(job_id)["parts_done"] >= 6, pause=0.2)
    cluster.remove("second")
    same, job = client.result(job_id) == expected, client.job(job_id)
    repeated = runs() - start - 2 * undisturbed
    print(
        f"a worker killed with at most 2 parts in hand, of {job['parts_total']}: {len(job['attempts'])} attempt,",
        f"{repeated} of {undisturbed} encoder runs repeated, same transcript: {same}",
    )


if __name__ == "__main__":
    with Infrastructure() as infrastructure:
        {part.__name__: part for part in (ledger, gateway, cost, spread)}[sys.argv[1]](infrastructure, *sys.argv[2:])
