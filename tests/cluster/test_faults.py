"""Each fault by itself. bench/cluster_faults.py mixes them."""

import time

import pytest

from tests.cluster.conftest import LEASE_SECONDS
from tests.servers import until
from tests.sounds import encode, silence
from tests.stack.cluster import SERVICES


def finish(server, business, *ids):
    """The jobs, once each is done, is counted once, and has left only its audio and its text."""
    jobs = [business.client.job(job_id, wait=120) for job_id in ids]
    assert [job["state"] for job in jobs] == ["done"] * len(ids)
    assert business.get("/v1/usage").json()["jobs"] == len(ids)
    until(lambda: all(len(server.objects(job_id)) == 2 for job_id in ids), pause=0.2)
    return jobs


def struck(server, business, audio, **metadata):
    job_id = business.client.submit(audio, metadata=metadata)
    until((server.data / job_id).exists)
    return job_id


def rebalances(process):
    return process.log.read_text().count("partitions assigned")


def test_killing_every_service_and_triton_loses_nothing(server, business, long_call, site):
    job_id = business.client.submit(long_call, callback_url=site.url)
    until(lambda: business.client.job(job_id)["parts_done"])
    victims = [server[name] for name in (*SERVICES, "triton")]
    for process in victims:
        process.kill()
    for process in victims:
        process.start()
    for process in victims:
        process.wait_until_ready()
    finish(server, business, job_id)
    assert len(business.client.result(job_id).segments) == 2 * 28 + 1
    until(lambda: site.requests)


@pytest.mark.parametrize("name", ["postgres", "minio", "kafka"])
def test_a_server_that_restarts_loses_nothing(server, business, clip, name):
    job_id = struck(server, business, clip, speech="slow", seconds=0.5)
    server.infrastructure[name].restart()
    finish(server, business, job_id, business.client.submit(clip))


def test_without_the_ledger_the_gateway_says_so(server, business):
    server.infrastructure["postgres"].kill()
    try:
        assert [business.get(path).json()["code"] for path in ("/v1/jobs", "/readyz")] == ["not_ready"] * 2
        assert business.get("/healthz").is_success
    finally:
        server.infrastructure["postgres"].start().wait_until_ready()


def test_losing_redis_loses_no_chore(server, business, clip, site):
    server.infrastructure["redis"].kill()
    job_id = business.client.submit(clip, callback_url=site.url)
    business.client.result(job_id)
    assert not site.requests
    server.infrastructure["redis"].start()
    until(lambda: site.requests)
    finish(server, business, job_id)


def test_messages_that_come_twice_change_nothing(server, business, clip, site):
    once = business.client.submit(clip)
    (server.data / "twice").touch()
    try:
        twice = business.client.submit(clip, callback_url=site.url)
        assert [len(job["attempts"]) for job in finish(server, business, once, twice)] == [1, 1]
    finally:
        (server.data / "twice").unlink()
    assert business.client.result(twice) == business.client.result(once)
    assert len(business.client.job(twice)["callbacks"]) == 1


def test_a_worker_thawed_after_a_retry_and_an_erasure_leaves_no_trace(server, business, clip):
    """One worker has both in hand: the first sleeps until the second has frozen it."""
    erased = struck(server, business, clip, words="slow", seconds=3)
    retried = struck(server, business, clip, words="freeze")
    try:
        spare = server.add("punct", "spare")
        business.delete(f"/v1/jobs/{erased}")
        for action in ("pause", "resume"):
            business.post(f"/v1/jobs/{retried}/{action}")
        spare.wait_until_ready()
        finish(server, business, retried)
        kept, before = server.objects(retried), rebalances(server["punct"])
    finally:
        server["punct"].thaw()
        server["spare"].stop()
    until(lambda: rebalances(server["punct"]) > before)
    finish(server, business, retried, business.client.submit(clip))
    assert (server.objects(erased), server.objects(retried)) == ([], kept)


def test_decoders_stalled_for_three_leases_cause_no_retry(server, business, clip):
    server["decoder"].freeze()
    try:
        ids = [business.client.submit(clip) for _ in range(3)]
        time.sleep(3 * LEASE_SECONDS + 1)
    finally:
        server["decoder"].thaw()
    assert [len(job["attempts"]) for job in finish(server, business, *ids)] == [1, 1, 1]


def test_a_task_longer_than_the_poll_interval_causes_no_rebalance(server, business, clip):
    before = rebalances(server["acoustic"])
    (job,) = finish(server, business, struck(server, business, clip, speech="slow", seconds=2 * LEASE_SECONDS))
    assert (len(job["attempts"]), rebalances(server["acoustic"])) == (1, before)


def test_a_worker_told_to_stop_finishes_what_it_has_in_hand(server, business, clip):
    job_id = struck(server, business, clip, speech="slow", seconds=1)
    server["acoustic"].stop()
    try:
        assert len(finish(server, business, job_id)[0]["attempts"]) == 1
    finally:
        server["acoustic"].start().wait_until_ready()


def test_the_join_fires_with_no_speech_at_all(server, business):
    job_id = business.client.submit(encode(silence(3)), hotwords=["ᚠᚢᚦ"])
    transcript = business.client.result(job_id)
    assert (transcript.text, business.client.job(job_id)["parts_total"]) == ("", 0)
    assert "ᚠᚢᚦ" in transcript.warnings[0]
