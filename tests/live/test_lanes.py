"""The ledger's side of live lanes, on a clock of the test's own."""

from contextlib import closing

import pytest
from voxlane.services.common.ledger import businesses, jobs, live
from voxlane.services.common.ledger.sqlite import SqliteLedger
from voxlane.services.common.problems import Problem
from voxlane.services.common.settings import Settings


@pytest.fixture
def tx(tmp_path):
    with closing(SqliteLedger(tmp_path)) as ledger:
        ledger.migrate()
        with ledger.write() as transaction:
            yield transaction


def add_worker(tx, name, pool="shared", *, host=None, accepting=True):
    row = {"id": name, "pool": pool, "host": host or name, "port": 1, "secret": "s", "lanes": 2}
    live.beat(tx, row, accepting=accepting)


def add_business(tx):
    return businesses.add(tx, "calls", businesses.Terms(live_lanes=3))


def start(tx, worker, business):
    return live.start(tx, worker, business.id, {"id": jobs.new_id()})


def offered(tx, business, pool):
    return [worker.id for worker in live.workers_for(tx, business, pool)]


def test_a_stream_goes_to_the_emptiest_worker_of_its_pool_or_of_the_shared_one_if_it_has_none(tx):
    business = add_business(tx)
    for name in ("a", "b"):
        add_worker(tx, name)
    add_worker(tx, "leaving", accepting=False)
    start(tx, "a", business)
    assert offered(tx, business, "own") == ["b", "a"]
    add_worker(tx, "c", "own")
    assert (offered(tx, business, "own"), offered(tx, business, "shared")) == (["c"], ["b", "a"])
    assert live.lanes_by_pool(tx) == {"shared": (1, 4), "own": (0, 2)}
    assert live.streams_by_host(tx) == {"a": 1, "b": 0, "c": 0, "leaving": 0}


def test_a_worker_takes_no_more_than_its_lanes(tx):
    business = add_business(tx)
    add_worker(tx, "a")
    start(tx, "a", business), start(tx, "a", business)
    with pytest.raises(Problem, match="no live worker"):
        start(tx, "a", business)


def test_a_silent_or_replaced_worker_frees_its_lanes_and_its_streams_are_ended_once(tx):
    business = add_business(tx)
    for name in ("silent", "replaced"):
        add_worker(tx, name)
        start(tx, name, business)
    tx.now += 40
    add_worker(tx, "new", host="replaced")
    live.repair(tx, Settings(lease_seconds=60))
    assert live.held_by(tx, business.id) == 1
    tx.now += 40
    live.repair(tx, Settings(lease_seconds=60))
    assert live.held_by(tx, business.id) == 0
    lost = live.unheld(tx, "new")
    assert [live.adopt(tx, lost[0], worker) for worker in ("new", "other")] == [True, False] and len(lost) == 2
    assert [live.end(tx, lost[0].job_id, 5, None, {}) for _ in range(2)] == [True, False]
    assert [tuple(day)[1:] for day in jobs.usage_by_day(tx, business.id, "1970", "9999")] == [(1, 5)]
