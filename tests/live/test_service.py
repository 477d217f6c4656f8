"""`WS /v1/live` in `voxlane serve`."""

import asyncio
import io
import json
import os
import sqlite3
import sys
import wave
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.live.conftest import LANES
from tests.live.streams import (
    WORDY,
    Outpouring,
    error_of,
    finals,
    first_final,
    pcm16,
    raw,
    refusal,
    stored,
    turns,
    usage,
)
from tests.servers import Server, until
from tests.sounds import RATE, decode, encode, mandarin, silence
from voxlane import Client, Transcriber

START = {"type": "start", "sample_rate": RATE}


def talk(server, *messages, **settings):
    """Everything that the server says to these messages."""
    with connect(f"ws://127.0.0.1:{server.port}/v1/live", proxy=None, **settings) as socket:
        for message in messages:
            socket.send(json.dumps(message) if isinstance(message, dict) else message)
        return socket.subprotocol, [json.loads(message) for message in socket]


def ask(server, business, *messages):
    return talk(server, *messages, additional_headers={"Authorization": f"Bearer {business.key}"})[1]


def test_a_stream_says_what_the_library_says_and_is_stored_as_a_job(business, site, spoken_transcriber):
    data, options = raw(turns(2), "mulaw", 8000), {"encoding": "mulaw", "sample_rate": 8000}
    business.put("/v1/hotword-lists/brands", json={"phrases": ["货拉拉"]})
    labels = {"batch": "calls", "metadata": {"call": 7}, "callback_url": site.url}
    stream = business.client.live(**options, **labels, hotword_lists=["brands"], hotwords=["搬家", "☃"])
    events = list(stream.run(data[start : start + 333] for start in range(0, len(data), 333)))
    local = Transcriber(spoken_transcriber.model).live(**options, hotwords=["搬家", "☃", "货拉拉"])
    assert events == list(local.run([data])) and stream.warnings == local.warnings != ()

    job, transcript = stored(business, stream.job_id)
    assert (job["state"], job["live"], job["metadata"], job["batch"]) == ("done", True, {"call": 7}, "calls")
    assert job["resources"]["hotword_lists"] == [{"name": "brands", "version": 1}]
    assert list(transcript.segments) == finals(events) and transcript.text.endswith("。")
    assert len(transcript.hotwords) == 4 and transcript.warnings == stream.warnings
    assert usage(business) == (1, pytest.approx(len(data) / 8000)) == (1, pytest.approx(job["duration"]))
    with wave.open(io.BytesIO(audio := business.get(f"/v1/jobs/{job['id']}/audio").content)) as file:
        assert file.getparams()[:4] == (1, 2, 8000, len(data))
    assert np.corrcoef(decode(audio)[0][0, : 10 * RATE], turns(2)[: 10 * RATE])[0, 1] > 0.95
    assert json.loads(until(lambda: site.requests)[0][2])["type"] == "job.done"


def test_the_protocol_is_as_documented_and_a_browser_can_give_its_key(server, business):
    data = pcm16([np.r_[silence(60), mandarin()], silence(60 + len(mandarin()) / RATE)]) + b"\0"
    offered = ["voxlane", f"bearer.{business.key}"]
    chosen, messages = talk(server, START | {"channels": 2}, b"", data, {"type": "end"}, subprotocols=offered)
    ready, partial, *_, final, done = messages
    assert (chosen, ready["type"], done) == ("voxlane", "ready", {"type": "done", "job_id": ready["job_id"]})
    assert (partial["type"], partial["channel"]) == ("partial", 0) and partial["text"]
    assert final["segment"] == business.get(f"/v1/jobs/{done['job_id']}/transcript").json()["segments"][0]
    assert final["segment"]["start"] == pytest.approx(60.35, abs=0.1)
    assert business.get(f"/v1/jobs/{done['job_id']}/audio").content[44:] == data[:-1]
    until(lambda: len(server.objects(done["job_id"])) == 2)  # the pieces are swept away


def test_a_stream_needs_a_key_that_may_submit(server, business):
    reader = server.admin.post(f"/v1/admin/businesses/{business.name}/keys", json={"scopes": ["read"]}).json()["key"]
    for key, code in [("wrong", "unauthorized"), (reader, "forbidden")]:
        with Client(server.url, key) as client:
            assert refusal(client) == code
    with connect(f"ws://127.0.0.1:{server.port}/v1/live?key={business.key}", proxy=None) as socket:
        assert json.loads(socket.recv())["code"] == "unauthorized"


def test_the_worker_answers_only_a_gateway(server, business):
    with closing(sqlite3.connect(server.data / "ledger.sqlite")) as ledger:
        host, port = ledger.execute("SELECT host, port FROM live_workers").fetchone()
    assert host == "127.0.0.1"
    for headers in ({}, {"Authorization": f"Bearer {business.key}"}):
        with pytest.raises(InvalidStatus, match="403"), ExitStack() as stack:
            stack.enter_context(connect(f"ws://{host}:{port}/streams", additional_headers=headers, proxy=None))


@pytest.mark.parametrize(
    ("first", "code", "named"),
    [
        (b"audio", "invalid_request", "start"),
        ("{", "invalid_request", "JSON"),
        ({"type": "start"}, "invalid_request", "sample_rate"),
        (START | {"encoding": "opus"}, "invalid_request", "encoding"),
        (START | {"channels": 3}, "invalid_request", "channels"),
        (START | {"chunk_seconds": 0}, "invalid_request", "chunk_seconds"),
        (START | {"max_seconds": 99}, "invalid_request", "max_seconds"),
        (START | {"hotword": []}, "invalid_request", "hotword"),
        (START | {"lm": "absent"}, "unknown_resource", "absent"),
    ],
)
def test_a_bad_start_is_named_and_makes_no_job(server, business, first, code, named):
    (error,) = ask(server, business, first)
    assert (error["type"], error["code"]) == ("error", code) and named in error["detail"]
    assert list(business.client.jobs()) == []


def test_a_stray_message_ends_a_stream_and_keeps_what_came_before(server, business):
    *_, error = ask(server, business, START, pcm16(mandarin()), START)
    job, transcript = stored(business, error["job_id"])
    assert (error["code"], job["state"], len(transcript.segments)) == ("invalid_request", "done", 1)


def test_the_business_settles_a_streams_options_as_it_does_a_jobs(server):
    business = server.business(defaults={"punct": False}, enforced={"redact": True})
    with business.client.live(redact=False) as stream:
        assert not first_final(stream).text.endswith("。")
        assert business.client.job(stream.job_id)["options"]["redact"] is True
        stream.end()
        list(stream)


def test_a_stream_needs_a_lane_of_its_business_and_of_a_worker(server):
    small, large = server.business(live_lanes=1), server.business(live_lanes=99, lanes=0, backlog_limit=0)
    large.post("/v1/queue/pause")
    streams = [small.client.live()]
    assert refusal(small.client) == "no_live_lane"
    streams += [large.client.live() for _ in range(LANES - 1)]
    assert refusal(large.client) == "no_live_capacity"
    assert small.client.transcribe(encode(mandarin())).text  # offline work has lanes of its own
    for stream in streams:
        list(stream.run([]))
    list(small.client.live().run([]))
    assert [job["state"] for job in large.client.jobs()] == ["done"] * (LANES - 1)


def test_a_client_that_is_cut_off_leaves_a_whole_job_and_a_free_lane(server):
    business = server.business(live_lanes=1)
    with business.client.live() as stream:
        stream.send(pcm16(np.r_[turns(1), mandarin()[: 2 * RATE]]))
    job, transcript = stored(business, stream.job_id)
    assert job["state"] == "done" and len(transcript.segments) == 2 and "cut short" in transcript.warnings[0]
    assert usage(business) == (1, pytest.approx(len(turns(1)) / RATE + 2))
    list(business.client.live().run([]))


@pytest.mark.parametrize("erased", [False, True])
def test_cancelling_or_erasing_stops_a_stream_and_leaves_only_its_usage(server, erased):
    business = server.business(live_lanes=1)
    with business.client.live() as stream:
        first_final(stream)
        path = f"/v1/jobs/{stream.job_id}"
        assert business.post(f"{path}/pause").json()["code"] == "wrong_state"
        business.post("/v1/queue/pause")
        assert business.get(path).json()["state"] == "running"
        assert (business.delete(path) if erased else business.post(f"{path}/cancel")).is_success
        assert error_of(stream) == "cancelled"
    assert business.post(f"{path}/retry").json()["code"] == ("not_found" if erased else "wrong_state")
    assert usage(business) == (1, pytest.approx(6, abs=0.5))
    until(lambda: not server.objects(stream.job_id))
    list(business.client.live().run([]))


def test_streams_that_come_and_go_leave_no_lane_socket_or_memory_behind(server):
    business, process = server.business(live_lanes=2), psutil.Process(server.process.pid)

    def links():
        return [link for link in process.net_connections() if link.raddr and link.laddr.port != server.port]

    sizes = []
    for number in range(20):
        sizes.append(process.memory_info().rss)
        with business.client.live() as stream:
            stream.send(pcm16(mandarin()[:RATE]))
            if number % 2:
                list(stream.run([]))
        assert business.client.job(stream.job_id, wait=60)["state"] == "done"
    assert usage(business) == (20, pytest.approx(20)) and sizes[-1] < 1.05 * sizes[4]
    until(lambda: not links())


def test_a_client_that_sends_fast_and_does_not_read_is_held_up_and_loses_nothing(server, business):
    packet = raw(mandarin()[3000:-5000], "pcm16", 384000)

    async def pour():
        async with Outpouring(server.url, business.key, packet, sample_rate=384000, **WORDY) as client:
            assert await client.send_until_held(2, 20 * len(packet))
            return await client.end_and_read(), client.sent

    last, sent = asyncio.run(pour())
    assert last["type"] == "done" and usage(business) == (1, pytest.approx(sent / 2 / 384000))


@pytest.mark.skipif(sys.platform != "linux", reason="only there has a thread its own priority")
def test_offline_work_gives_way_to_live(server, business):
    process = psutil.Process(server.process.pid)

    def niceness_of(work):
        before = {thread.id: thread.user_time for thread in process.threads()}
        work()
        busiest = max(process.threads(), key=lambda thread: thread.user_time - before.get(thread.id, 0))
        return os.getpriority(os.PRIO_PROCESS, busiest.id)

    live = niceness_of(lambda: list(business.client.live().run([pcm16(turns(6))])))
    assert live == process.nice() < niceness_of(lambda: business.client.transcribe(encode(turns(20))))


def test_streams_outlast_a_killed_server_and_end_in_order_when_it_stops(tmp_path, tiny_model):
    with Server(tmp_path / "data", tiny_model, live_drain_seconds=1, live_idle_seconds=3, max_upload="1MB") as server:
        business = server.business(live_lanes=2, defaults={"rescore": False})
        with business.client.live() as stream:
            said = first_final(stream)
            server.kill()
            assert error_of(stream) == "unreachable"
        server.start()
        job, transcript = stored(business, stream.job_id)
        assert (job["state"], job["error"]["code"], transcript.segments) == ("failed", "worker_lost", (said,))
        assert business.post("/v1/queue/retry-failed").is_success and business.client.job(job["id"]) == job

        with business.client.live() as idle:
            assert error_of(business.client.live().run([bytes(1_200_000)])) == "too_large"
            assert error_of(idle) == "idle_timeout"

        with business.client.live() as stream:
            stream.send(pcm16(mandarin()[: 3 * RATE]))
            next(iter(stream))
            server.process.terminate()
            assert next(event for event in stream if event.type == "final").segment.text
            assert error_of(stream) == "server_stopping"
        server.process.wait()
        with closing(sqlite3.connect(server.data / "ledger.sqlite")) as ledger:
            assert ledger.execute("SELECT state FROM jobs ORDER BY seq").fetchall() == [("failed",), *[("done",)] * 3]
            assert ledger.execute("SELECT count(*) FROM usage").fetchone() == (4,)
            assert ledger.execute("SELECT * FROM live_streams").fetchall() == []
