"""One contract for both forms of the bus, the object store and the ledger."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from sqlalchemy import select
from voxlane.services.common.bus import LocalBus
from voxlane.services.common.kafka.bus import KafkaBus
from voxlane.services.common.kafka.topics import create_topics
from voxlane.services.common.ledger import attempts, businesses, chores, jobs, parts, queues, schema, states
from voxlane.services.common.ledger.businesses import Terms
from voxlane.services.common.messages import Message
from voxlane.services.common.objects import FolderStore
from voxlane.services.common.platform import Platform
from voxlane.services.common.problems import Problem
from voxlane.services.common.s3 import S3Store
from voxlane.services.common.settings import Settings
from voxlane.services.common.worker import Stale, Work, _Workers
from voxlane.services.scheduler.dispatch import dispatch

from tests.servers import until
from tests.services.test_scheduler import SETTINGS, url, world  # noqa: F401
from tests.stack import kafka
from tests.stack.infrastructure import AWS


def kafka_settings(infrastructure, **more):
    ours = {"kafka_prefix": infrastructure.new_name(), "kafka_partitions": 1, "lease_seconds": 4}
    return Settings(**ours | {"kafka_servers": infrastructure["kafka"].address} | more)


@pytest.fixture(params=["local", "kafka", "kafka with TLS and SASL"])
def bus(request, infrastructure):
    if request.param == "local":
        yield LocalBus()
        return
    secure = {}
    if "TLS" in request.param:
        node = infrastructure["kafka"]
        secure = {"kafka_servers": node.secure_address, "kafka_security": "SASL_SSL", "kafka_ca_file": node.certificate}
        secure |= {"kafka_username": kafka.USER, "kafka_password": kafka.PASSWORD}
    create_topics(settings := kafka_settings(infrastructure, **secure))
    with closing(KafkaBus(settings)) as opened:
        yield opened


def take(bus, topic="speech"):
    with bus.receive(topic, 9) as message:
        return message and replace(message, inherited=False)


def test_businesses_take_turns_and_the_bus_tells_how_far_they_have_come(bus):
    sent = [Message("speech", business, "job", 1, part, "键") for part, business in enumerate((1, 1, 1, 2))]
    bus.send(*sent)
    after = time.time()
    assert bus.reached()["shared"] < after
    with bus.receive("speech", 9):
        time.sleep(0.3)
    assert [take(bus) for _ in range(3)] == [sent[3], sent[1], sent[2]]
    until(lambda: bus.reached()["shared"] > after, pause=0.2)
    bus.stop()
    assert take(bus) is None


def test_kafka_hands_on_what_was_not_acknowledged_and_only_that(infrastructure):
    create_topics(settings := kafka_settings(infrastructure))
    sent = [Message("speech", 1, "job", 1, part) for part in range(3)]
    with closing(KafkaBus(settings)) as first:
        first.send(replace(sent[0], version=2), *sent)
        assert take(first) == sent[0]
        with suppress(InterruptedError), first.receive("speech", 9):
            assert take(first) == sent[2], "a later message may finish first"
            raise InterruptedError
    with closing(KafkaBus(settings)) as second, second.receive("speech", 9) as message:
        assert message == replace(sent[1], inherited=True)


def test_a_slow_rebalance_after_partitions_are_added_is_seen_through(infrastructure, monkeypatch):
    assign = CooperativeStickyAssignor.assign
    monkeypatch.setattr(CooperativeStickyAssignor, "assign", lambda *given: time.sleep(0.6) or assign(*given))
    create_topics(settings := kafka_settings(infrastructure))
    with closing(KafkaBus(settings)) as bus:
        inbox = bus.inbox("speech")
        until(lambda: inbox.joined)
        create_topics(settings.model_copy(update={"kafka_partitions": 3}))
        until(lambda: len(inbox._partitions) == 3, 30)


def test_a_worker_beyond_the_partition_count_is_ready(infrastructure):
    """Or a rolling upgrade of a pool at its largest would wait for ever."""
    create_topics(settings := kafka_settings(infrastructure))
    with closing(KafkaBus(settings)) as first, closing(KafkaBus(settings)) as second:
        until(lambda: first.inbox("speech").joined)
        until(lambda: second.inbox("speech").joined, 20)


@pytest.fixture(params=["folder", "s3"])
def store(request, infrastructure, tmp_path, monkeypatch):
    if request.param == "folder":
        yield FolderStore(tmp_path, Settings(cache_size="40MiB"))
        return
    for name, value in AWS.items():
        monkeypatch.setenv(name, value)
    place = {"s3_endpoint": infrastructure["minio"].url, "s3_bucket": infrastructure.new_name()}
    with closing(S3Store(tmp_path, Settings(cache_size="40MiB", **place))) as opened:
        opened.create()
        opened.create()
        yield opened


def test_objects_are_stored_read_listed_and_deleted(store):
    data = bytes(range(256)) * 4096
    store.put("jobs/a/1", data)
    store.put("jobs/aa/1", b"")
    for key in ("jobs/a/2", None):
        with closing(store.upload()) as upload:
            upload.write(b"abc")
            if key:
                upload.commit(key)
    assert (sorted(store.keys("jobs", "a")), list(store.scratch.iterdir())) == (["jobs/a/1", "jobs/a/2"], [])
    assert [store.get(key) for key in ("jobs/a/2", "jobs/aa/1")] == [b"abc", b""]
    with store.open("jobs/a/1") as part, store.local("jobs/a/1") as whole:
        assert (part.seek(0, 2), part.seek(1001), part.read(2), whole.read()) == (
            len(data),
            1001,
            data[1001:1003],
            data,
        )
    store.delete("jobs/a/1", "jobs/a/never")
    for read in (store.get, store.open, lambda key: store.local(key).__enter__()):
        with pytest.raises(FileNotFoundError):
            read("jobs/a/1")


def test_the_cache_makes_a_thing_once_and_stays_within_its_size(store):
    class Made:
        def __init__(self, folder):
            made.append(folder)
            with (folder / "weights").open("wb") as file:
                file.truncate(18 << 20)

    made = []
    with ThreadPoolExecutor(4) as pool:
        assert len(set(map(id, pool.map(lambda _: store.cache.get("first", Made), range(8))))) == 1
    for key in ("second", "first", "third"):
        store.cache.get(key, Made)
    assert [folder.exists() for folder in made] == [True, False, True]


def together(*actions):
    gate = threading.Barrier(len(actions))
    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(lambda action: (gate.wait(), action())[1], actions))


def start_one(world):  # noqa: F811
    world.business("a", waiting=1)
    (message,) = world.do(dispatch, SETTINGS)
    return message, Platform(SETTINGS, world.ledger, LocalBus(), None, None)


def test_the_join_fires_once_when_the_last_parts_race_the_seal(world):  # noqa: F811
    business, bus = world.business("a", lanes=99), LocalBus()
    platform = Platform(SETTINGS, world.ledger, bus, None, None)

    def record(message, change):
        work = Work(platform, message, None, 0)
        return lambda: work.record(lambda tx, job: (change(tx, job), work.advance(tx, job))[1])

    for _ in range(20):
        world.submit(business)
        (audio,) = world.do(dispatch, SETTINGS)
        for n in range(3):
            record(audio, lambda tx, job, n=n: parts.add(tx, job, n, "speech"))()
        last = [record(one := take(bus), lambda tx, job, n=one.part: parts.finish(tx, job, n, "")) for _ in range(3)]
        together(*last, record(audio, lambda tx, job: parts.seal(tx, job, 3, 1, [])))
        assert take(bus, "words").job_id == audio.job_id
        assert not bus._queues["words"]


def test_schedulers_workers_and_a_pause_at_once_keep_the_counts_true(world):  # noqa: F811
    business = world.business("a", waiting=60, lanes=5)
    platform = Platform(SETTINGS, world.ledger, LocalBus(), None, None)

    def work():
        for _ in range(12):
            for message in 2 * world.do(dispatch, SETTINGS):
                with suppress(Stale):
                    Work(platform, message, None, 0).record(lambda tx, job: attempts.succeed(tx, job, "key"))

    def interfere():
        for _ in range(5):
            world.submit(business)
            world.do(queues.pause, business.id, None)
            assert {job.state for job in world.rows(schema.jobs)} <= {"paused", "done"}
            world.do(queues.resume, business.id, None)

    together(work, work, work, interfere)
    work()
    work()
    assert [job.state for job in world.rows(schema.jobs)] == ["done"] * 65
    assert (world.do(states.counts, business.id)["done"], len(world.rows(schema.usage))) == (65, 65)
    assert world.lanes() == [(True, False)] * 5


def test_a_message_that_keeps_killing_its_worker_ends_in_the_failed_queue(world):  # noqa: F811
    message, platform = start_one(world)
    for expected in ("retrying", "failed"):
        begun = 0
        while _Workers(platform)._begin(replace(message, inherited=True), counted=False)[0]:
            begun += 1
        job = world.do(jobs.find, message.job_id)
        assert (begun, job.state, job.error["code"]) == (3, expected, "worker_killed")
        world.now += 10
        message = next(iter(world.do(dispatch, SETTINGS)), None)


def test_a_chore_whose_claim_lapses_is_claimed_again_and_fences_the_first(world):  # noqa: F811
    for owner in (1, 1, 1, 2):
        world.do(chores.add, "callback", "event", owner)
    first = world.do(chores.claim, "callback", 3, 2, 60)
    assert sorted(chore.business_id for chore in first) == [1, 1, 2]
    assert not world.do(chores.claim, "callback", 3, 2, 60)
    world.now += 61
    again = world.do(chores.claim, "callback", 9, 9, 60)
    assert len(again) == 4
    assert not any(world.do(chores.begin, chore.id, chore.ticket, 60) for chore in first)
    assert [world.do(chores.begin, chore.id, chore.ticket, 60).tries for chore in again] == [1] * 4


def test_a_commit_wakes_listeners_and_a_rollback_leaves_nothing(world):  # noqa: F811
    heard = threading.Event()
    with world.ledger.listen("scheduler", heard.set):
        time.sleep(0.3)
        heard.clear()
        with pytest.raises(Problem), world.ledger.write() as tx:
            for _ in range(2):
                businesses.add(tx, "twice", Terms())
        assert not heard.wait(0.1)
        assert not world.do(lambda tx: tx.all(select(schema.businesses)))
        world.business("a")
        assert heard.wait(10)


def test_a_long_label_can_be_searched_for(world):  # noqa: F811
    business, long = world.business("a"), "".join(chr(0x4E00 + 7 * n) for n in range(1024))
    job = world.submit(business, labels={"note": long})
    found = [world.do(jobs.search, business.id, limit=9, labelled={"note": text}) for text in (long, long[1:])]
    assert found == [[job], []]
