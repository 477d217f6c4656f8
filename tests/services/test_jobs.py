import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from standardwebhooks import Webhook

from tests.servers import until
from tests.sounds import encode, mandarin, silence
from voxlane import AudioError, ServerError, Transcriber, Transcript


def code(response):
    assert response.headers["content-type"] == "application/problem+json"
    return response.status_code, response.json()["code"]


def test_every_way_in_gives_the_same_transcript(server, business, tiny_model, long_call, tmp_path, run_cli):
    (call := tmp_path / "call.flac").write_bytes(long_call)
    (tmp_path / "words.txt").write_text("货拉拉\n搬家\n", "utf-8")
    hotwords = ["货拉拉", "搬家"]
    expected = Transcriber(tiny_model).transcribe(call, hotwords=hotwords)
    assert len(expected.hotwords) > 90
    assert business.client.transcribe(call, hotwords=hotwords) == expected
    command = ["transcribe", call, "--model", tiny_model, "--hotwords", tmp_path / "words.txt", "--format", "json"]
    assert Transcript.from_json(run_cli(*command).stdout) == expected
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=business.key) as sdk:
        answer = sdk.audio.transcriptions.create(file=call, model="whisper-1", extra_body={"hotwords": hotwords})
    assert answer.text == expected.text


def test_openais_formats_and_errors(server, business, clip):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=business.key, max_retries=0) as sdk:

        def create(audio=clip, **settings):
            return sdk.audio.transcriptions.create(file=("a.wav", audio), **{"model": "tiny"} | settings)

        verbose = create(response_format="verbose_json", timestamp_granularities=["word"], language="zh", prompt="Hi")
        assert "".join(word.word for word in verbose.words) == verbose.text == create(response_format="text").strip()
        assert (verbose.duration, verbose.language, len(verbose.segments)) == (4.97, "chinese", 1)
        assert create(response_format="srt").startswith("1\n00:00:00,")
        assert create(response_format="vtt").startswith("WEBVTT")
        with pytest.raises(openai.BadRequestError) as refusal:
            create(b"not audio")
        assert refusal.value.code == "bad_audio"
        with pytest.raises(openai.BadRequestError, match="language"):
            create(language="fr")
        with pytest.raises(openai.AuthenticationError):
            sdk.with_options(api_key="wrong").audio.transcriptions.create(file=clip, model="tiny")


def test_a_job_shows_its_history_and_leaves_only_audio_and_text(server, business, clip):
    accepted = business.post("/v1/jobs", files={"file": ("通话.wav", clip)}, data={"metadata": '{"driver": 7}'})
    assert (accepted.status_code, accepted.json()["state"]) == (202, "queued")
    path = accepted.headers["location"]
    job = business.get(path, params={"wait": 60}).json()
    assert (job["state"], job["filename"], job["metadata"]) == ("done", "通话.wav", {"driver": 7})
    assert [attempt["outcome"] for attempt in job["attempts"]] == ["done"]
    assert set(job["stage_seconds"]) == {"vad", "acoustic", "decoder", "punct"}
    assert job["resources"]["model"].keys() == {"name", "version"}
    assert business.get(f"{path}/audio").content == clip
    for asked, status, content in (("2-5", 206, clip[2:6]), ("-3", 206, clip[-3:]), ("9999999-", 416, b"")):
        answer = business.get(f"{path}/audio", headers={"Range": f"bytes={asked}"})
        assert (answer.status_code, answer.content) == (status, content)
    assert "北京" in business.get(f"{path}/transcript", params={"format": "srt"}).text
    assert business.get("/v1/usage").json()["audio_seconds"] == pytest.approx(4.97, abs=0.01)
    until(lambda: len(server.objects(job["id"])) == 2)
    logged = [line for line in server.log_lines() if line.get("job_id") == job["id"]]
    assert {line["message"] for line in logged} == {"job accepted", "attempt started", "attempt ended"}
    assert not any(secret in str(server.log_lines()) for secret in (business.key, "北京"))


def test_silence_is_done_and_bad_audio_fails_at_once(business):
    assert business.client.transcribe(encode(silence(3))).text == ""
    job_id = business.client.submit(b"not audio")
    with pytest.raises(AudioError, match="not audio"):
        business.client.result(job_id)
    assert len(business.client.job(job_id)["attempts"]) == 1
    assert code(business.get(f"/v1/jobs/{job_id}/transcript")) == (409, "wrong_state")
    assert business.get("/v1/usage").json()["jobs"] == 1


def test_an_idempotency_key_makes_one_job(server, business, clip):
    server.change(business, lanes=0, backlog_limit=1)
    first = business.client.submit(clip, idempotency_key="call-1")
    assert business.client.submit(clip, idempotency_key="call-1") == first
    with pytest.raises(ServerError, match="different request"):
        business.client.submit(clip + b"\0\0", idempotency_key="call-1")
    full = business.post("/v1/jobs", files={"file": clip})
    assert (code(full), full.headers["retry-after"]) == ((429, "backlog_full"), "30")
    assert business.client.job(first)["waiting"]["code"] == "no_free_lane"


def test_requests_that_arrive_together_are_answered_each_for_itself(server, business):
    server.change(business, lanes=0, backlog_limit=30)

    def submit(n):
        fields = {"audio_url": "http://127.0.0.1/a.wav", "batch": f"b{n // 2}", "lm": "missing" if n % 10 > 7 else None}
        return business.post("/v1/jobs", json=fields, headers={"Idempotency-Key": str(n // 2)}).json()

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(submit, range(60)))
        assert [answer.get("batch") for answer in answers] == [None if n % 10 > 7 else f"b{n // 2}" for n in range(60)]
        assert len({answer["id"] for answer in answers if "id" in answer}) == 24
        assert sum("id" in answer for answer in pool.map(submit, range(100, 300, 10))) == 6
    assert business.get("/v1/queue").json()["jobs"]["queued"] == len(list(business.client.jobs())) == 30


def test_a_paused_batch_waits_and_priority_decides_the_order(server, business, clip):
    server.change(business, lanes=1)
    business.post("/v1/queue/pause", params={"batch": "night"})
    low, high = (business.client.submit(clip, batch="night", priority=priority) for priority in (0, 5))
    assert business.client.transcribe(clip, batch="day").text
    assert business.client.job(low)["waiting"]["code"] == "queue_paused"
    assert business.get("/v1/queue", params={"batch": "night"}).json()["jobs"]["paused"] == 2
    assert business.post("/v1/queue/resume", params={"batch": "night"}).json() == {"moved": 2}
    assert business.client.job(low, wait=60)["started_at"] > business.client.job(high)["finished_at"]


def test_pausing_a_running_job_frees_its_lane_and_loses_nothing(business, long_call):
    job_id = business.client.submit(long_call)
    until(lambda: business.client.job(job_id)["parts_done"])
    assert business.post(f"/v1/jobs/{job_id}/pause").json()["state"] == "paused"
    assert business.get("/v1/queue").json()["lanes"]["in_use"] == 0
    business.post(f"/v1/jobs/{job_id}/resume")
    assert len(business.client.result(job_id).segments) == 2 * 28 + 1
    assert code(business.post(f"/v1/jobs/{job_id}/cancel")) == (409, "wrong_state")


def test_a_passing_fault_is_retried_and_a_failed_job_can_be_replayed(business, site, clip):
    site.answers["/a.wav"] = [(503, {}, b"")] * 5 + [(302, {"Location": "/b.wav"}, b"")]
    site.answers["/b.wav"] = [(200, {}, clip)]
    job = business.client.job(business.client.submit(audio_url=f"{site.url}/a.wav"), wait=60)
    assert (job["state"], job["error"]["code"], len(job["attempts"])) == ("failed", "audio_unavailable", 4)
    assert business.post("/v1/queue/retry-failed").json() == {"moved": 1}
    assert "北京" in business.client.result(job["id"]).text
    site.answers["/gone.wav"] = [(404, {}, b"")]
    assert len(business.client.job(business.client.submit(audio_url=f"{site.url}/gone.wav"), wait=60)["attempts"]) == 1


def test_a_callback_is_signed_and_repeated_under_one_id(business, site, clip):
    site.answers["/hook"] = [(500, {}, b""), (302, {"Location": "/elsewhere"}, b""), (204, {}, b"")]
    job_id = business.client.submit(clip, callback_url=f"{site.url}/hook", metadata={"order": "A1"})
    (callback,) = until(lambda: [c for c in business.client.job(job_id)["callbacks"] if c["state"] == "delivered"])
    assert [delivery["status"] for delivery in callback["deliveries"]] == [500, 302, 204]
    verifier = Webhook(business.get("/v1/business").json()["webhook_secret"])
    for path, headers, body in site.requests:
        assert (path, headers["webhook-id"]) == ("/hook", callback["id"])
        event = verifier.verify(body, headers)
        assert (event["type"], event["data"]["id"], event["data"]["metadata"]) == ("job.done", job_id, {"order": "A1"})


def test_erasing_a_running_job_leaves_no_trace_but_frees_its_lane(server, business, long_call, clip):
    job_id = business.client.submit(long_call, metadata={"caller": "a-private-name"}, hotwords=["货拉拉"])
    until(lambda: business.client.job(job_id)["parts_done"])
    assert business.delete(f"/v1/jobs/{job_id}").status_code == 204
    assert code(business.get(f"/v1/jobs/{job_id}")) == (404, "not_found")
    assert not any(b"a-private-name" in path.read_bytes() for path in server.data.glob("ledger*"))
    business.client.transcribe(clip)  # by now every worker has let go of the other job
    until(lambda: not server.objects(job_id), 5)
    assert business.get("/v1/queue").json()["lanes"]["in_use"] == 0


def test_jobs_are_listed_and_erased_by_metadata(server, business):
    server.change(business, lanes=0)
    ids = [business.client.submit(b"x", metadata={"driver": n % 2, "city": "深圳"}) for n in range(5)]
    first = business.get("/v1/jobs", params={"limit": 2, "metadata.driver": 0, "metadata.city": "深圳"}).json()
    rest = business.get("/v1/jobs", params={"cursor": first["next_cursor"], "metadata.driver": 0}).json()
    assert ([job["id"] for job in first["jobs"] + rest["jobs"]], rest["next_cursor"]) == (ids[::-2], None)
    for query in ({}, {"driver": 0}, {"metadata.city": "深圳", "drivr": 0}):
        assert code(business.delete("/v1/jobs", params=query)) == (422, "invalid_request")
    assert business.delete("/v1/jobs", params={"metadata.driver": 0}).json() == {"erased": 3}
    assert [job["id"] for job in business.client.jobs(state="queued")] == ids[3::-2]


def test_retention_erases_finished_jobs_and_keeps_their_usage(server, business, clip):
    done = business.client.submit(clip)
    business.client.result(done)
    server.change(business, retention_days=1e-7, lanes=0)
    waiting = business.client.submit(clip)
    until(lambda: [job["id"] for job in business.client.jobs()] == [waiting] and not server.objects(done))
    assert business.get("/v1/usage").json()["jobs"] == 1


def test_submit_goes_on_where_it_stopped(server, business, clip, tmp_path, run_cli):
    (tmp_path / "list.jsonl").write_text("".join(json.dumps({"audio": f"{n}.wav"}) + "\n" for n in range(3)))
    command = ["submit", tmp_path / "list.jsonl", "--url", server.url, "--batch", "may", "--api-key", business.key]
    for n in (0, 2):
        (tmp_path / f"{n}.wav").write_bytes(clip)
    first = run_cli(*command)
    assert (first.exit_code, "1.wav" in first.stderr) == (1, True)
    (tmp_path / "1.wav").write_bytes(clip)
    second = run_cli(*command)
    assert (second.exit_code, second.stdout.splitlines()[::2]) == (0, first.stdout.splitlines())
    assert len(list(business.client.jobs(batch="may"))) == 3


def test_audio_without_a_header_is_known_by_its_name_on_every_way_in(business, tiny_model, site, tmp_path):
    (path := tmp_path / "CALL.UL").write_bytes(encode(mandarin(), "mulaw", "pcm_mulaw", 8000))
    site.answers["/call.ul?token=1"] = [(200, {}, path.read_bytes())]
    expected = Transcriber(tiny_model).transcribe(path)
    assert "北京" in expected.text
    assert business.client.transcribe(path) == expected
    assert business.client.result(business.client.submit(audio_url=f"{site.url}/call.ul?token=1")) == expected
