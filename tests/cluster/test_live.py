"""Live streams through separate gateways and workers, and what becomes of them when either goes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from voxlane.services.common.ledger import live

from tests.live.streams import error_of, finals, first_final, pcm16, refusal, stored, turns, usage
from tests.servers import until
from tests.sounds import decode, mandarin
from voxlane import Client, ServerError


@pytest.fixture
def add(server):
    """Starts processes that last for one test."""
    names = []

    def start(*wanted, **settings):
        names.extend(wanted)
        started = [server.add(name.partition("-")[0], name, live_lanes=3, **settings) for name in wanted]
        return [process.wait_until_ready() for process in started]

    yield start
    for name in names:
        server.remove(name)
    until(lambda: not lanes(server))


def lanes(server):
    with server.ledger() as ledger, ledger.read() as tx:
        return live.lanes_by_pool(tx)


def test_lanes_are_never_overbooked_and_a_killed_workers_return_with_its_finals_kept(server, add, site):
    business = server.business(live_lanes=2)
    assert refusal(business.client) == "no_live_capacity"
    (worker,) = add("live-killed")

    def attempt(_):
        with suppress(ServerError):
            return business.client.live(callback_url=site.url)

    with ThreadPoolExecutor(6) as pool, ExitStack() as stack:
        streams = [stack.enter_context(stream) for stream in pool.map(attempt, range(6)) if stream]
        assert len(streams) == 2 and lanes(server) == {"shared": (2, 3)}
        said = [first_final(stream) for stream in streams]
        worker.kill()
        killed = time.monotonic()
        assert [error_of(stream) for stream in streams] == ["worker_lost"] * 2
        assert time.monotonic() - killed < 3  # sooner than its lease runs out
    for stream, segment in zip(streams, said, strict=True):
        job, transcript = stored(business, stream.job_id)
        assert (job["state"], job["error"]["code"], transcript.segments) == ("failed", "worker_lost", (segment,))
        assert decode(business.get(f"/v1/jobs/{job['id']}/audio").content)[1].duration > segment.end
    assert usage(business) == (2, pytest.approx(12, abs=1))
    assert refusal(business.client) == "no_live_capacity"  # and not for want of the business's own lanes
    until(lambda: len(site.requests) == 2)


def test_streams_survive_what_they_can_of_gateways_and_workers_going(server, add):
    business = server.business(live_lanes=1)
    frozen, gateway = add("live-frozen", "gateway-killed")

    with Client(gateway.url, business.key) as client, client.live() as stream:
        said = first_final(stream)
        gateway.kill()
        assert error_of(stream) == "unreachable"
    job, transcript = stored(business, stream.job_id)
    assert (job["state"], transcript.segments) == ("done", (said,)) and "cut short" in transcript.warnings[0]

    # A worker whose machine vanishes closes no connection.
    with business.client.live() as stream:
        said = first_final(stream)
        (drained,) = add("live-drained", live_drain_seconds=60)
        frozen.freeze()
        assert error_of(stream) == "worker_lost"
    frozen.thaw()
    assert stored(business, stream.job_id)[1].segments == (said,)
    frozen.stop()

    with business.client.live() as stream:
        first_final(stream)
        drained.popen.terminate()
        until(lambda: lanes(server) == {"shared": (1, 0)})
        assert refusal(server.business().client) == "no_live_capacity"
        assert len(finals(stream.run([pcm16(turns(1)), pcm16(mandarin())]))) == 2
    drained.popen.wait(60)
    assert len(stored(business, stream.job_id)[1].segments) == 3 and usage(business)[0] == 3 and not lanes(server)
