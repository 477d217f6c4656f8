"""The scheduler and the ledger on their own, with a clock that the tests move."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from sqlalchemy import delete, select, text
from voxlane.services.common.bus import LocalBus
from voxlane.services.common.ledger import attempts, businesses, jobs, lanes, live, load, queues, schema, states  # noqa: F401
from voxlane.services.common.ledger.businesses import Terms
from voxlane.services.common.ledger.postgres import PostgresLedger
from voxlane.services.common.ledger.sqlite import SqliteLedger
from voxlane.services.common.messages import Message
from voxlane.services.common.platform import Platform
from voxlane.services.common.problems import Problem
from voxlane.services.common.settings import Settings
from voxlane.services.common.worker import Stale, Work
from voxlane.services.scheduler.dispatch import dispatch
from voxlane.services.scheduler.repair import repair

from voxlane import InputError

SETTINGS = Settings(lease_seconds=60, max_attempts=3)


class World:
    """On SQLite, or on the PostgreSQL database at `url`."""

    def __init__(self, url=None):
        self.now = 1e9
        self.folder = Path(tempfile.mkdtemp())
        self.ledger = PostgresLedger(url, 60, self.clock) if url else SqliteLedger(self.folder, self.clock)
        self.ledger.migrate()

    def clock(self):
        return self.now

    def close(self):
        with self.ledger.write() as tx:
            for table in schema.metadata.tables.values():
                tx.run(delete(table))
        self.ledger.close()
        shutil.rmtree(self.folder)

    def do(self, change, *arguments, **keywords):
        self.now += 0.001
        with self.ledger.write() as tx:
            return change(tx, *arguments, **keywords)

    def rows(self, table):
        with self.ledger.read() as tx:
            return tx.all(select(table).order_by(*table.primary_key))

    def business(self, name, waiting=0, **terms):
        business = self.do(businesses.add, name, Terms(**terms))
        for _ in range(waiting):
            self.submit(business)
        return business

    def submit(self, business, **values):
        return self.do(jobs.add, business, {"id": jobs.new_id(), "duration": 1, "callback_url": "x", **values})[0]

    def dispatch(self):
        self.do(lanes.touch, [(message.job_id, message.attempt) for message in self.do(dispatch, SETTINGS)])
        return self.running()

    def repair(self, reached=None):
        return self.do(repair, SETTINGS, {"shared": reached or self.now})

    def running(self):
        return [job for job in self.rows(schema.jobs) if job.state == "running"]

    def held(self):
        return Counter(job.business_id for job in self.dispatch())

    def lanes(self):
        return [(lane.online, lane.job_id is not None) for lane in self.rows(schema.lanes)]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def url(request, infrastructure):
    return infrastructure.database() if request.param == "postgresql" else None


@pytest.fixture
def world(url):
    yield (made := World(url))
    made.close()


def test_a_lane_that_comes_online_is_not_freed_if_it_is_running(world):
    business = world.business("a", waiting=2, lanes=1)
    running = world.dispatch()
    for quota in (0, 1):
        world.do(businesses.set_terms, business, Terms(lanes=quota))
    assert (world.dispatch(), world.lanes()) == (running, [(True, True)])


def test_a_lane_being_acquired_is_not_running(world):
    business = world.business("a", waiting=1, lanes=1)
    (seen_free,) = world.rows(schema.lanes)
    (first,) = world.dispatch()
    with pytest.raises(lanes.LaneTaken):
        world.do(attempts.start, [(world.submit(business), seen_free, "shared")])
    assert world.running() == [first]


def test_a_lane_being_released_is_dropped_if_it_went_offline(world):
    business = world.business("a", waiting=2, lanes=1)
    (job,) = world.dispatch()
    world.do(businesses.set_terms, business, Terms(lanes=0))
    world.do(attempts.succeed, job, "key")
    assert (world.lanes(), world.dispatch()) == ([], [])


def test_a_running_lane_that_sleeps_is_reclaimed(world):
    world.business("a", waiting=2, lanes=2)
    awake, asleep = world.dispatch()
    sent_at = world.now
    world.now += 61
    world.repair(sent_at)
    assert len(world.running()) == 2, "waiting in a backed-up topic is not sleeping"
    world.do(lanes.touch, [(awake.id, awake.attempt)])
    world.repair()
    assert (world.running(), world.do(jobs.find, asleep.id).state) == ([awake], "retrying")


def test_free_plus_running_equals_the_total_and_lost_lanes_are_restored(world):
    world.business("a", waiting=1, lanes=3)
    (job,) = world.dispatch()
    world.do(lambda tx: tx.run(delete(schema.lanes).where(schema.lanes.c.number < 2)))
    world.repair()
    world.now += 2
    assert [(again.id, again.attempt) for again in world.dispatch()] == [(job.id, 2)]
    assert sorted(world.lanes()) == [(True, False), (True, False), (True, True)]


def test_idle_lanes_are_lent_by_share_and_come_back_at_once(world):
    small, large = world.business("s", 20, lanes=1, ceiling=99), world.business("l", 20, lanes=2, ceiling=99)
    capped, idle = world.business("c", 20, lanes=1), world.business("i", lanes=6)
    assert world.held() == {small.id: 3, large.id: 6, capped.id: 1}
    world.submit(idle)
    assert world.held() == {small.id: 3, large.id: 5, capped.id: 1, idle.id: 1}


def test_retries_wait_longer_each_time_and_then_stop(world):
    world.business("a", waiting=1)
    for expected in (1, 2, None):
        (job,) = world.dispatch()
        world.do(attempts.fail, job, Problem("internal_error", "", passing=True), SETTINGS)
        job = world.do(jobs.find, job.id)
        assert (job.retry_at and job.retry_at - world.now) == (expected and pytest.approx(expected, rel=0.3))
        assert not world.dispatch()
        world.now += 3
    assert job.state == "failed"


def test_a_first_message_that_a_scheduler_died_before_sending_is_sent_by_another(world):
    world.business("a", waiting=1)
    unsent = world.do(dispatch, SETTINGS)
    assert world.repair() == []
    world.now += 61
    assert (world.repair(), len(world.running())) == (unsent, 1)


def test_the_migrations_make_the_schema_and_a_newer_ledger_is_refused(world):
    assert world.do(lambda tx: compare_metadata(MigrationContext.configure(tx.connection), schema.metadata)) == []
    head = world.do(lambda tx: tx.run(text("SELECT version_num FROM alembic_version")).scalar())
    world.do(lambda tx: tx.run(text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(InputError, match="newer voxlane"):
        world.ledger.migrate()
    world.do(lambda tx: tx.run(text("UPDATE alembic_version SET version_num = :head"), {"head": head}))


class Scheduling(RuleBasedStateMachine):
    """Any order of requests, faults and late workers. The scheduler steps after each."""

    def __init__(self, url):
        super().__init__()
        self.world = World(url)
        self.owners = [self.world.business(f"b{n}", 2, lanes=n, ceiling=2 * n + 1) for n in range(3)]
        self.platform = Platform(SETTINGS, self.world.ledger, LocalBus(), None, None)
        self.started = []  # every attempt there has ever been
        self.held = Counter()

    def teardown(self):
        self.world.close()

    @rule(
        owner=st.integers(0, 2), priority=st.integers(0, 1), batch=st.sampled_from([None, "b"]), count=st.integers(1, 3)
    )
    def submit(self, owner, priority, batch, count):
        for _ in range(count):
            self.world.submit(self.owners[owner], priority=priority, batch=batch)

    @rule(owner=st.integers(0, 2), quota=st.integers(0, 3), spare=st.integers(0, 3))
    def change_quota(self, owner, quota, spare):
        self.world.do(businesses.set_terms, self.owners[owner], Terms(lanes=quota, ceiling=quota + spare))

    @rule(
        owner=st.integers(0, 2),
        batch=st.sampled_from([None, "b"]),
        change=st.sampled_from([queues.pause, queues.resume, queues.retry_failed]),
    )
    def change_queue(self, owner, batch, change):
        self.world.do(change, self.owners[owner].id, batch)

    @rule(pick=st.integers(0, 99), action=st.sampled_from([*queues.ACTIONS, "erase"]))
    def change_job(self, pick, action):
        for job in (every := self.world.rows(schema.jobs))[pick % max(1, len(every)) :][:1]:
            try:
                self.world.do(jobs.erase, job) if action == "erase" else self.world.do(queues.act, job, action)
            except Problem as problem:
                assert problem.code == "wrong_state"

    @precondition(lambda self: self.started)
    @rule(pick=st.integers(0, 99), passing=st.sampled_from([None, None, True, False]))
    def a_worker_reports(self, pick, passing):
        job = self.started[-1 - pick % len(self.started)]
        before = self.world.rows(schema.jobs)
        current = any((now.id, now.attempt) == (job.id, job.attempt) for now in self.world.running())

        def report(tx, job):
            fault = Problem("internal_error", "", passing=bool(passing))
            attempts.succeed(tx, job, "key") if passing is None else attempts.fail(tx, job, fault, SETTINGS)

        try:
            Work(self.platform, Message("words", job.business_id, job.id, job.attempt), job, 0).record(report)
        except Stale:
            assert not current
            assert self.world.rows(schema.jobs) == before
        else:
            assert current, "a stale attempt wrote"

    @rule(seconds=st.sampled_from([3, 61]), lose=st.booleans())
    def time_passes(self, seconds, lose):
        self.world.now += seconds
        if lose:
            self.world.do(lambda tx: tx.run(delete(schema.lanes).where(schema.lanes.c.number == 0)))
        self.world.repair()

    @invariant()
    def lanes_and_jobs_agree(self):
        world = self.world
        before = Counter(job.business_id for job in world.running())
        running = world.dispatch()
        known = {(job.id, job.attempt) for job in self.started}
        self.started += [job for job in running if (job.id, job.attempt) not in known]
        every, all_lanes = world.rows(schema.jobs), world.rows(schema.lanes)
        holders = sorted((lane.job_id, lane.attempt) for lane in all_lanes if lane.job_id)
        assert holders == sorted((job.id, job.attempt) for job in running), "each running job has exactly one lane"
        assert all(lane.online or lane.job_id for lane in all_lanes)
        idle = any(lane.job_id is None for lane in all_lanes)
        for business in world.rows(schema.businesses):
            own = Counter(job.state for job in every if job.business_id == business.id)
            assert +Counter(world.do(states.counts, business.id)) == own
            online = sorted(lane.number for lane in all_lanes if lane.owner_id == business.id and lane.online)
            assert online == list(range(business.lanes)), "no lane is lost"
            assert own["running"] <= max(business.ceiling, before[business.id]), "nothing starts past the ceiling"
            if own["queued"]:
                assert own["running"] >= (business.ceiling if idle else business.lanes), "no eligible job waits"
        usage = {row.job_id for row in world.rows(schema.usage)}
        assert all((job.state == "done") == (job.id in usage) for job in every)


def test_any_order_of_events_keeps_lanes_and_jobs_in_agreement(url):
    few = settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Scheduling(url), settings=few)
