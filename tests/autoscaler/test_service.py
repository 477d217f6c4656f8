"""The loop's own part: from the ledger to the policy, and back. tests/kubernetes runs it against an API server."""

from types import SimpleNamespace

import pytest
from voxlane.services.common.ledger import load, queues
from voxlane.services.common.settings import Settings
from voxlane.services.scheduler.autoscaler import service
from voxlane.services.scheduler.autoscaler.config import Policy, Pool

from tests.services.test_scheduler import url, world  # noqa: F401


def test_a_new_leader_warms_a_pool_for_the_load_that_was_recorded_the_day_before(world):  # noqa: F811
    platform = SimpleNamespace(ledger=world.ledger, settings=Settings(pools="own=a"))
    policy, business = Policy(pools={"shared": Pool(), "own": Pool()}), world.business("a", lanes=64)

    def lead():
        term = world.do(lambda tx: service._Term(platform, policy, tx))
        while True:
            world.now += 60
            decision = term.decide(world.do(term.look, {}))
            term.record(world.now, decision)
            yield decision.plan

    start, rounds = world.now, lead()
    for minute in range(20):
        for _ in range(3 if minute >= 12 else 0):
            world.do(queues.act, world.submit(business), "cancel")
        next(rounds)
    assert world.do(load.arrival_rates, start + 800, world.now, ["own"]) == {"own": pytest.approx(6, rel=0.01)}

    world.now, rounds = start + 86400, lead()
    plans = [next(rounds) for _ in range(12)]
    assert [plans[minute].pools["own"]["vad"] for minute in (3, 10)] == [0, 1]
    assert not any(plan.pools["shared"]["vad"] for plan in plans)


def test_without_a_release_it_looks_for_no_cluster(monkeypatch):
    monkeypatch.delenv("VOXLANE_AUTOSCALER_RELEASE", raising=False)
    connections = []
    monkeypatch.setattr(service, "connect", connections.append)
    with service.autoscaling(SimpleNamespace(settings=Settings())):
        assert connections == []
