"""The evaluation profile, installed and running. The tests are one story, in order."""

import base64
import re
import time
import wave
from types import SimpleNamespace

import httpx2
import pytest
from voxlane.services.common.ledger import load
from voxlane.services.common.ledger.postgres import PostgresLedger

from tests.kubernetes.chart import CHART, EVALUATION, given
from tests.kubernetes.node import Node
from tests.servers import site, until
from tests.stack.kubernetes import Namespace
from voxlane import Client, Final

STAGES = ("vad", "acoustic", "decoder", "punct")
KEYS = {"freight": "f" * 32, "small": "s" * 32}
LANE_LEASE_SECONDS = 4
VALUES = given(
    listenAddress="127.0.0.1",
    models=["tiny=/models"],
    modelImport={
        "volumes": [{"name": "models", "persistentVolumeClaim": {"claimName": "models"}}],
        "volumeMounts": [{"name": "models", "mountPath": "/models"}],
    },
    businesses={
        "freight": {"name": "货运", "terms": {"lanes": 5}, "keySecret": {"name": "keys", "key": "freight"}},
        "small": {"dedicated": False, "keySecret": {"name": "keys", "key": "small"}},
    },
    scheduler={"replicas": 2},
    autoscaler={"intervalSeconds": 0.5, "leaseSeconds": 4, "holdSeconds": 1, "idleSeconds": 1},
    settings={"VOXLANE_LEASE_SECONDS": LANE_LEASE_SECONDS, "VOXLANE_ALLOWED_NETWORKS": "127.0.0.1"},
)


@pytest.fixture(scope="module")
def release(plane, infrastructure, tmp_path_factory, tiny_model):
    """PostgreSQL's Pod alone is not run: its image has a start-up script of its own."""
    space, database = Namespace(plane, "running"), infrastructure.database()
    plane.create(space.path("secrets"), metadata={"name": "keys"}, stringData=KEYS)
    space.helm("install", "speech", CHART, *EVALUATION, *VALUES)
    addresses = {"speech-postgresql:5432/voxlane": database.partition("@")[2]}
    with Node(space, tmp_path_factory.mktemp("node"), {"models": tiny_model}, addresses) as node:
        node.run(*(space.pods(server)[0] for server in ("kafka", "redis", "s3")))
        node.run(*(space.pods(job)[0] for job in ("ledger", "topics", "models")))
        first = [space.pods(service)[0] for service in ("gateway", "chores", "live")]
        gateway, _, _, *schedulers = node.run(*first, *space.pods("scheduler", count=2))
        with Client(gateway.url, KEYS["freight"]) as freight, Client(gateway.url, KEYS["small"]) as small:
            facts = {"gateway": gateway, "schedulers": schedulers, "freight": freight, "small": small}
            yield SimpleNamespace(space=space, node=node, database=database, **facts)


@pytest.fixture(scope="module")
def heard(spoken_transcriber, speech_wav):
    return spoken_transcriber.transcribe(speech_wav).text


def awake(space):
    """The Deployments with replicas, of those that go to zero."""
    scaled = (*STAGES, "triton")
    return {name.removeprefix("speech-"): n for name, n in space.replicas().items() if n and name.endswith(scaled)}


def metrics(pod):
    return httpx2.get(f"{pod.url}/metrics", trust_env=False).text


def leaders(pods):
    return [pod for pod in pods if "\nvoxlane_autoscaler_leader 1.0" in metrics(pod)]


def start_pool(release, pool):
    space = release.space
    until(lambda: {f"{pool}-{stage}" for stage in STAGES} | {"triton"} <= set(awake(space)), pause=0.2)
    return release.node.run(*(space.pods(stage, pool)[0] for stage in STAGES))


def test_the_businesses_in_the_values_exist_with_their_terms(release):
    key = base64.b64decode(release.space.get("secrets", "speech-evaluation")["data"]["adminKey"]).decode()
    with Client(release.gateway.url, key) as admin:
        listed = admin.request("GET", "/v1/admin/businesses").json()
    assert {business["name"]: business["lanes"] for business in listed} == {"货运": 5, "small": 64, "demo": 8}


def test_a_stream_reaches_the_live_worker_at_its_pods_address(release, speech_wav):
    with wave.open(str(speech_wav)) as file:
        packet = file.readframes(file.getnframes())
    finals = [event for event in release.small.live().run([packet]) if isinstance(event, Final)]
    assert "上午在北京" in "".join(final.segment.text for final in finals)


def test_a_backlog_wakes_its_own_pool_alone_and_finishes_on_pods_that_come_late(release, speech_wav, heard):
    space, freight = release.space, release.freight
    until(lambda: not awake(space), pause=0.2)
    freight.request("POST", "/v1/queue/pause")
    jobs = [freight.submit(speech_wav, punct=False) for _ in range(8)]
    time.sleep(2)
    assert awake(space) == {}

    freight.request("POST", "/v1/queue/resume")
    expected = {"triton", *(f"freight-{stage}" for stage in STAGES)}
    until(lambda: set(awake(space)) == expected, pause=0.2)
    woken_at, before = time.monotonic(), space.replicas()
    revisions = {
        item["metadata"]["name"]: item["spec"]["template"] for item in space.list("deployments", pool="freight")
    }

    space.helm("upgrade", "speech", CHART, *EVALUATION, *VALUES, "--set", "businesses.later.weight=2")
    assert before.items() <= space.replicas().items()
    assert all(space.get("deployments", name)["spec"]["template"] == kept for name, kept in revisions.items())

    time.sleep(max(0, woken_at + 3 * LANE_LEASE_SECONDS - time.monotonic()))
    pods = start_pool(release, "freight")
    pods += release.node.run(space.pods("triton")[0])
    assert {freight.result(job, timeout=120).text for job in jobs} == {heard}
    assert [len(freight.job(job)["attempts"]) for job in jobs] == [1] * 8

    # The new business's pool is left to the schedulers that the upgrade would bring.
    until(lambda: all(name.startswith("later-") for name in awake(space)), pause=0.2)
    processes = [process for pod in pods for process in pod.processes]
    for process in processes:
        process.popen.terminate()
    assert {process.popen.wait(50) for process in processes} <= {0, -15}
    ledger = PostgresLedger(release.database, 60)
    with ledger.read() as tx:
        history = [replicas["vad"] for _, replicas in load.replica_history(tx, "freight", 0)]
    ledger.close()
    assert (history[-1], max(history)) == (0, before["speech-freight-vad"])


def test_a_second_scheduler_takes_over_from_a_killed_leader(release):
    [leader] = until(lambda: leaders(release.schedulers))
    holder = release.space.get("leases", "speech-autoscaler")["spec"]["holderIdentity"]
    leader.processes[0].kill()
    release.schedulers.remove(leader)
    release.space.patch("deployments", "speech-demo-vad/scale", {"spec": {"replicas": 3}}).raise_for_status()
    until(lambda: "demo-vad" not in awake(release.space), pause=0.2)
    assert release.space.get("leases", "speech-autoscaler")["spec"]["holderIdentity"] != holder


@pytest.fixture(scope="module")
def shared_pool(release):
    """Kept awake by a job that is always about to be retried."""
    with site() as web:
        web.answers["/call.wav"] = [(503, {}, b"")]
        release.small.request("POST", "/v1/jobs", json={"audio_url": f"{web.url}/call.wav"})
        pods = start_pool(release, "shared")
        yield pods + release.node.run(release.space.pods("triton")[0])


def test_helm_test_sends_a_recording_through_the_shared_pool(release, shared_pool):
    with release.space.start_helm("test", "speech", "--timeout=100s") as helm:
        try:
            [pod] = release.node.run(release.space.pods("test")[0])
            output = helm.communicate()[0]
        finally:
            helm.kill()
    assert helm.returncode == 0, output
    assert "Transcribed" in pod.processes[0].log.read_text()


def test_the_alerts_and_the_dashboard_ask_only_for_metrics_that_exist(release, shared_pool):
    served = "".join(map(metrics, (release.gateway, *release.schedulers, *shared_pool[:4])))
    queries = "".join((CHART / "files" / name).read_text() for name in ("alerts.yaml", "panels.yaml"))
    asked = {re.sub("_(count|bucket)$", "", name) for name in re.findall(r"voxlane_\w+", queries)}
    assert asked - set(re.findall(r"# TYPE (\w+)", served)) == set()


def test_jobs_flow_while_the_api_server_is_down(release, shared_pool, speech_wav, heard):
    server = release.space.plane.processes["kube-apiserver"]
    server.kill()
    try:
        until(lambda: not leaders(release.schedulers))
        assert release.small.transcribe(speech_wav, punct=False, timeout=60).text == heard
        assert release.schedulers[0].processes[0].is_ready()
    finally:
        server.start().wait_until_ready()
    until(lambda: leaders(release.schedulers))
