import errno
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from fastapi.testclient import TestClient
from voxlane.services.common.objects import Upload
from voxlane.services.common.settings import Settings
from voxlane.services.gateway.app import create_app
from voxlane.services.server import open_platform, run_services

from tests.servers import ADMIN_KEY, Server, until
from tests.stack.infrastructure import AWS, SECRET


def test_killing_the_server_loses_and_repeats_nothing(tmp_path, tiny_model, clip, long_call, site, run_cli):
    with Server(tmp_path / "data", tiny_model, retry_seconds=0.05) as server:
        assert "another voxlane server" in run_cli("serve", "--model", tiny_model, "--data", server.data).stderr
        business, chance = server.business(), random.Random(0)
        ids = [business.client.submit(long_call, callback_url=site.url)]
        for stop in (server.kill, server.kill, server.stop, server.kill):
            ids += [business.client.submit(clip, callback_url=site.url) for _ in range(10)]
            time.sleep(chance.random())
            stop()
            server.start()
        texts = [business.client.result(job_id).text for job_id in ids]
        assert (len(set(texts[1:])), texts[0]) == (1, business.client.transcribe(long_call).text)
        assert any(len(job["attempts"]) > 1 for job in business.client.jobs())
        assert business.get("/v1/usage").json()["jobs"] == len(ids) + 1
        until(lambda: len({body for _, _, body in site.requests}) == len(ids))
        assert len({headers["webhook-id"] for _, headers, _ in site.requests}) == len(ids)
        until(lambda: len(server.objects()) == 2 * (len(ids) + 1))


def test_a_full_disk_refuses_new_jobs_and_fails_no_old_one(tmp_path, tiny_model, clip, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    settings = Settings(data=tmp_path, retry_seconds=0.01, max_attempts=2)
    with (
        open_platform(settings, {"tiny": str(tiny_model)}) as platform,
        TestClient(create_app(platform, ADMIN_KEY, lambda: run_services(platform))) as api,
    ):
        added = api.post("/v1/admin/businesses", json={"name": "a"}, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
        api.headers["Authorization"] = f"Bearer {added.json()['key']}"
        api.post("/v1/queue/pause")
        path = api.post("/v1/jobs", files={"file": clip}).headers["location"]
        with monkeypatch.context() as disk:
            disk.setattr(Upload, "write", no_space)
            refusal = api.post("/v1/jobs", files={"file": clip})
            assert (refusal.status_code, refusal.json()["code"]) == (507, "storage_full")
            api.post("/v1/queue/resume")
            until(lambda: len(api.get(path).json()["attempts"]) > settings.max_attempts + 1)
        assert api.get(path, params={"wait": 60}).json()["state"] == "done"


def test_generated_requests_meet_no_server_error(tmp_path, tiny_model):
    """One run for each kind of key. The generated URLs are taken out, so that the server looks up no name."""
    (tmp_path / "hooks.py").write_text(
        "import schemathesis\n"
        "@schemathesis.hook\n"
        "def filter_case(context, case):\n"
        "    return 'http' not in repr(case.body).lower() and 'wait' not in (case.query or {})\n"
    )
    with Server(tmp_path / "data", tiny_model) as server:
        for key, paths in ((server.business().key, "--exclude-path-regex"), (ADMIN_KEY, "--include-path-regex")):
            command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
            command += [
                paths,
                "^/v1/admin",
                "--checks",
                "not_a_server_error",
                "--header",
                f"Authorization: Bearer {key}",
            ]
            command += ["--max-examples", os.environ.get("EXAMPLES", "8"), "--seed", "1", "--phases", "fuzzing"]
            environment = os.environ | {"SCHEMATHESIS_HOOKS": "hooks"}
            result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
            assert result.returncode == 0, result.stdout[-4000:]
        assert not [line for line in server.log_lines() if line["level"] == "ERROR"]


def test_audio_comes_from_granted_s3_folders_only(tmp_path, tiny_model, clip, infrastructure):
    with infrastructure.s3() as s3:
        s3.create_bucket(Bucket="calls")
        for key in ("ours/通话 1.wav", "theirs/a.wav"):
            s3.put_object(Bucket="calls", Key=key, Body=clip)
    endpoint = infrastructure["minio"].url
    with Server(tmp_path / "data", tiny_model, environment=AWS | {"AWS_ENDPOINT_URL": endpoint}) as server:
        business = server.business(s3_prefixes=["s3://calls/ours"])

        def error_of(name):
            job = business.client.job(business.client.submit(audio_url=f"s3://calls/ours/{name}"), wait=60)
            assert len(job["attempts"]) == 1
            return job["error"] and job["error"]["detail"]

        assert (error_of("通话 1.wav"), error_of("none.wav")) == (None, "audio_url answered with status 404")
        assert business.post("/v1/jobs", json={"audio_url": "s3://calls/theirs/a.wav"}).status_code == 403

        account = {"endpoint": endpoint, "access_key_id": SECRET, "secret_access_key": "not-the-secret"}
        business = server.business(s3_prefixes=["s3://calls/ours"], s3_source=account)
        assert "403" in error_of("通话 1.wav"), "a business with an account of its own never has the server's"
        shown = server.change(business, s3_source=account | {"secret_access_key": SECRET}).json()["s3_source"]
        assert (
            shown["secret_access_key"]
            == business.get("/v1/business").json()["s3_source"]["secret_access_key"]
            != SECRET
        )
        server.change(business, s3_source=shown, lanes=3)
        assert error_of("通话 1.wav") is None
