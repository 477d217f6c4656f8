"""What only a cluster has: replicas, pools, published models and the bucket."""

import os
import subprocess

import httpx2
import pytest
from voxlane.services.common.ledger import models

from tests.servers import until
from tests.services.test_resources import TEXT, built
from tests.sounds import EXAMPLES, WENET_MODELS
from tests.stack.cluster import SERVICES, STAGES, VOXLANE, Cluster
from voxlane import Client, Transcript


def in_the_bucket(server, job_id):
    (key,) = (key for key in server.objects(job_id) if "transcript" in key)
    with server.infrastructure.s3() as s3:
        return s3.get_object(Bucket=server.bucket, Key=key)["Body"].read()


def test_mandarin_with_an_lm_hotwords_and_rescoring_equals_the_cli(server, business, tiny_model, tmp_path, run_cli):
    audio = WENET_MODELS / "expected" / "speech.wav"
    (tmp_path / "text").write_text(TEXT)
    (tmp_path / "words").write_text("货拉拉\n背景\n")
    business.put("/v1/language-models/ours", content=TEXT)
    run_cli("lm", "build", "--model", tiny_model, "--text", tmp_path / "text", "--out", tmp_path / "lm")
    options = ["--lm", tmp_path / "lm", "--hotwords", tmp_path / "words", "--format", "json"]
    expected = Transcript.from_json(run_cli("transcribe", audio, "--model", tiny_model, *options).stdout)
    built(business, "ours")
    job_id = business.client.submit(audio, lm="ours", hotwords=["货拉拉", "背景"])
    assert business.client.result(job_id) == Transcript.from_json(in_the_bucket(server, job_id)) == expected
    assert expected.hotwords


def test_a_stereo_call_in_english_equals_the_cli(infrastructure, english_model, tmp_path, run_cli):
    audio = EXAMPLES / "call.opus"
    with Cluster(infrastructure, tmp_path, f"en={english_model}", part_seconds=10) as cluster:
        expected = Transcript.from_json(run_cli("transcribe", audio, "--model", "en", "--format", "json").stdout)
        client = cluster.business().client
        job_id = client.submit(audio)
        assert client.result(job_id) == Transcript.from_json(in_the_bucket(cluster, job_id)) == expected
    assert {segment.channel for segment in expected.segments} == {0, 1}


def test_every_service_has_probes_and_metrics(server):
    for service in SERVICES:
        answers = [
            httpx2.get(server[service].url + path, trust_env=False) for path in ("/healthz", "/readyz", "/metrics")
        ]
        assert [answer.status_code for answer in answers] == [200] * 3
        assert "process_cpu_seconds_total" in answers[2].text


def test_replicas_share_the_work_and_a_pool_has_its_own_workers(server, clip):
    pooled, other = server.business(name="pooled"), server.business()
    extra = [server.add(service, f"second-{service}") for service in ("gateway", "scheduler")]
    try:
        waiting = pooled.client.submit(clip)
        assert "北京" in other.client.transcribe(clip).text
        assert (job := pooled.client.job(waiting))["state"] == "running" and not job["stage_seconds"]
        extra += [server.add(stage, f"second-{stage}", pool="own") for stage in STAGES]
        with Client(extra[0].wait_until_ready().url, pooled.key) as second:
            assert "北京" in second.result(waiting).text
            ids = {client.submit(clip, idempotency_key=str(n)) for n in range(6) for client in (second, pooled.client)}
            assert [len(second.job(job_id, wait=60)["attempts"]) for job_id in (waiting, *ids)] == [1] * 7
    finally:
        for name in [name for name in server.processes if name.startswith("second-")]:
            server.remove(name)


def test_a_job_keeps_its_model_when_another_is_published_under_the_name(server, business, clip):
    def served():
        return server.admin.get("/v1/admin/models").json()

    before = served()
    business.post("/v1/queue/pause")
    old = business.client.submit(clip)
    try:
        server.command("model", "publish", f"tiny={WENET_MODELS / 'random-new-layout'}")
        until(lambda: served() == [before[1] | {"name": "tiny"}])
        with server.ledger() as ledger, ledger.read() as tx:
            tx.now += 86400
            assert models.needed_versions(tx) == {model["version"] for model in before}
        new = business.client.submit(clip)
        business.post("/v1/queue/resume")
        assert ["北京" in business.client.result(job_id).text for job_id in (old, new)] == [True, False]
    finally:
        server.command("model", "publish", *server.models)
        until(lambda: served() == before)


def test_a_text_that_postgresql_cannot_hold_is_refused(business):
    assert business.get("/v1/jobs", params={"batch": "a\0b"}).json()["code"] == "invalid_request"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "set VOXLANE_DATABASE_URL, VOXLANE_S3_BUCKET, VOXLANE_KAFKA_SERVERS, VOXLANE_TRITON_ADDRESS"),
        ({"VOXLANE_KAFKA_PASSWORD": "a-secret"}, "go together with a SASL"),
        ({"VOXLANE_POOLS": "a,b=a"}, "VOXLANE_POOLS"),
        ({"VOXLANE_TRITON_ADDRESS": "http://127.0.0.1:1"}, "VOXLANE_TRITON_ADDRESS"),
    ],
)
def test_settings_are_checked_at_start(run_cli, settings, expected):
    result = run_cli("run", "decoder", env=settings)
    assert (result.exit_code, expected in result.stderr, "a-secret" in result.stderr) == (1, True, False)


def test_a_ledger_that_is_not_migrated_is_refused(infrastructure, run_cli):
    result = run_cli("business", "add", "a", env={"VOXLANE_DATABASE_URL": infrastructure.database()})
    assert "voxlane cluster migrate" in result.stderr


def test_a_scheduler_does_not_start_without_a_pools_topics(server):
    environment = os.environ | server.environment | {"VOXLANE_POOLS": "forgotten"}
    command = [*VOXLANE, "run", "scheduler", "--port", "0"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)
    assert (result.returncode, "run `voxlane cluster topics`" in result.stderr) == (1, True)
