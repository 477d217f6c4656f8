"""The policy as a pure function."""

from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from voxlane.services.common.ledger.load import BusinessLoad
from voxlane.services.scheduler.autoscaler.budget import Plan, share
from voxlane.services.scheduler.autoscaler.config import STAGES, Costs, Live, Peak, Policy, Pool
from voxlane.services.scheduler.autoscaler.estimates import usual_rise
from voxlane.services.scheduler.autoscaler.policy import PoolView, State, View, decide

COSTS = Costs(vad=5, acoustic=3, triton=110, decoder=5, punct=1)
IDLE = BusinessLoad(lanes=1000)
ASLEEP, AWAKE = dict.fromkeys(STAGES, 0), dict.fromkeys(STAGES, 1)


class Rounds:
    """Pods are ready by the next round, unless `ready` says how many of each stage are."""

    def __init__(self, now=0, **policy):
        self.policy, self.now, self.state = Policy(**{"pools": {"a": Pool()}, "costs": COSTS} | policy), now, State()
        self.plan = Plan(dict.fromkeys(self.policy.pools, ASLEEP), 0)

    def step(self, seconds=10, seen=(), ready=None, **loads):
        for _ in range(seconds // 10):
            self.now += 10
            pools = {
                name: PoolView(
                    {name: loads.get(name, IDLE)},
                    replicas,
                    dict.fromkeys(STAGES, ready) if ready else replicas,
                    **dict(seen),
                )
                for name, replicas in self.plan.pools.items()
            }
            self.decision = decide(
                self.policy, self.state, View(self.now, 10, pools, self.plan.triton, ready or self.plan.triton)
            )
            self.state, self.plan = self.decision.state, self.decision.plan
        return self.plan


def waiting(jobs, **facts):
    return replace(IDLE, unread_jobs=jobs, **facts)


def flowing(jobs, job_seconds=120, slower=1):
    """Jobs that arrive and finish within each round."""
    costs, audio = COSTS.by_stage(), jobs * job_seconds
    spent = {stage: slower * audio * costs["triton" if stage == "acoustic" else stage] for stage in STAGES}
    return replace(IDLE, arrived_jobs=jobs, done_jobs=jobs, done_seconds=audio, stage_seconds=spent)


def test_one_job_wakes_every_stage_of_its_pool_and_triton_and_no_other_pool():
    assert Rounds(pools={"a": Pool(), "b": Pool()}).step(a=waiting(1)) == Plan({"a": AWAKE, "b": ASLEEP}, 1)


def test_an_idle_pool_goes_to_zero_after_the_idle_time_and_the_hold():
    rounds = Rounds()
    rounds.step(a=waiting(1))
    assert rounds.step(890) == Plan({"a": AWAKE}, 1)
    assert rounds.step(20) == Plan({"a": ASLEEP}, 0)


def test_a_new_leader_keeps_the_replicas_that_it_finds_for_the_hold():
    rounds = Rounds()
    found = rounds.step(a=waiting(10_000))
    rounds.state = State()
    assert rounds.step(300) == found
    assert rounds.step(10) == Plan({"a": AWAKE}, 1)


def test_a_steady_flow_gets_the_triton_replicas_that_its_audio_costs():
    # 300 two-minute calls every 10 s, at 110 core-seconds an audio hour, are 110 cores.
    assert Rounds().step(1800, ready=32, a=flowing(300)).triton == 15


@pytest.mark.parametrize("change", [{"job_seconds": 240}, {"slower": 2}])
def test_longer_jobs_and_slower_stages_are_measured(change):
    assert Rounds().step(7200, ready=32, a=flowing(300, **change)).triton == 29


def test_time_spent_queueing_for_triton_is_not_taken_for_its_cost():
    crowded = replace(flowing(300), stage_seconds={"acoustic": 1e6})
    assert Rounds().step(3600, ready=14, a=crowded).triton == 15


def test_a_backlog_gets_more_workers_as_its_deadline_nears():
    pools = {"a": Pool(target_wait_seconds=3600)}
    fresh, late = (Rounds(pools=pools).step(a=waiting(5000, oldest_seconds=age)).triton for age in (0, 3300))
    assert (fresh, late) == (1, 12)


def test_lanes_limit_a_pool_and_a_business_without_any_wakes_nothing():
    rounds = Rounds()
    assert rounds.step(a=waiting(10**6, lanes=4)).pools["a"]["acoustic"] == 1
    assert rounds.decision.state.pools["a"].lane_limited
    assert Rounds().step(a=waiting(10**6, lanes=0)) == Plan({"a": ASLEEP}, 0)


def test_triton_gets_nothing_for_work_that_the_partitions_cannot_carry():
    # Two VAD Pods are one core, which feeds 110 / 5 cores of Triton: three Pods of eight.
    assert Rounds(partitions=2).step(a=waiting(10**6)).triton == 3


@pytest.mark.parametrize(
    ("moment", "awake"),
    [
        ("2027-01-08T21:56+08:00", False),
        ("2027-01-08T21:58+08:00", True),  # a Friday, with time for the Pods to start
        ("2027-01-09T01:30+08:00", True),  # the same peak, past midnight
        ("2027-01-09T02:01+08:00", False),
        ("2027-01-09T23:00+08:00", False),
        ("2027-01-08T01:30+08:00", False),
    ],
)
def test_a_scheduled_peak_is_warmed_for_in_its_time_zone(moment, awake):
    peak = Peak(start="22:00", end="02:00", days=["fri"], audio_hours_per_hour=2000)
    rounds = Rounds(
        datetime.fromisoformat(moment).timestamp(), pools={"a": Pool(time_zone="Asia/Shanghai", peaks=[peak])}
    )
    assert rounds.step().triton == (8 if awake else 0)


def test_a_rise_that_most_days_had_is_warmed_for_and_one_days_burst_is_not():
    assert Rounds().step(seen={"usual_rise": usual_rise([(0, 2000), (0, 2100), (0, 0)])}).triton == 8
    assert Rounds().step(seen={"usual_rise": usual_rise([(0, 2000), (0, 0)])}).triton == 0


def test_live_workers_follow_their_streams_and_keep_their_minimum():
    rounds, counts = Rounds(pools={"a": Pool(live=Live(lanes=8, max_replicas=10))}), []
    for streams, seconds in ((0, 10), (20, 10), (500, 10), (0, 290), (0, 10)):
        rounds.step(seconds, seen={"streams": streams})
        counts.append(rounds.decision.live["a"])
    assert counts == [1, 4, 10, 10, 1]


def test_a_short_budget_is_shared_by_weight_and_what_one_leaves_goes_to_the_others():
    rounds = Rounds(pools={"a": Pool(weight=3), "b": Pool(), "c": Pool()}, budget_cores=400)
    plan = rounds.step(a=waiting(10**6), b=waiting(10**6), c=waiting(1))
    assert plan.pools["a"]["acoustic"] == pytest.approx(3 * plan.pools["b"]["acoustic"], abs=2)
    assert plan.pools["c"] == AWAKE
    assert 390 <= plan.cores(rounds.policy) <= 400


loads = st.builds(
    BusinessLoad,
    lanes=st.sampled_from([0, 1, 8, 10_000]),
    unread_jobs=st.sampled_from([0, 0, 1, 300, 10**6]),
    read_jobs=st.just(0),
    oldest_seconds=st.floats(0, 1e5),
    arrived_jobs=st.integers(0, 3000),
    done_jobs=st.integers(0, 3000),
    done_seconds=st.floats(0, 1e6),
    stage_seconds=st.dictionaries(st.sampled_from(STAGES), st.floats(0, 1e5)),
)
days = st.lists(st.tuples(st.sampled_from([10, 60, 200]), loads, loads), min_size=1, max_size=8)


def plans_over(rounds, day):
    for seconds, a, b in day:
        for _ in range(seconds // 10):
            yield rounds.step(a=a, b=b), {"a": a, "b": b}


@settings(max_examples=60)
@given(days, st.integers(1, 40), st.integers(20, 600), st.integers(1, 60))
def test_limits_hold_and_no_work_is_left_without_a_whole_pipeline(day, partitions, budget, tritons):
    pools = {"a": Pool(weight=5), "b": Pool(min_replicas=1, max_replicas=3, target_wait_seconds=20)}
    rounds = Rounds(pools=pools, partitions=partitions, budget_cores=budget, triton_max_replicas=tritons)
    for plan, seen in plans_over(rounds, day):
        assert plan.cores(rounds.policy) <= budget
        assert 1 <= plan.triton <= tritons
        assert all(1 <= count <= 3 for count in plan.pools["b"].values())
        assert max(plan.pools["a"].values()) <= partitions
        assert len({bool(count) for count in plan.pools["a"].values()}) == 1
        assert plan.pools["a"]["vad"] or not (seen["a"].unread_jobs and seen["a"].lanes)


@settings(max_examples=60)
@given(days)
def test_nothing_is_scaled_down_within_the_hold_of_being_scaled_up(day):
    rounds = Rounds(pools={"a": Pool(), "b": Pool()})
    counts = [[plan.triton, *plan.pools["a"].values()] for plan, _ in plans_over(rounds, day)]
    for series in zip(*counts, strict=True):
        for index, (before, after) in enumerate(pairwise([0, *series])):
            assert after <= before or min(series[index : index + 30]) == after


@given(st.lists(st.integers(0, 32), min_size=1, max_size=5), st.integers(1, 500), st.integers(0, 500))
def test_a_larger_budget_never_takes_from_a_pool(sizes, budget, more):
    wanted = Plan({str(n): dict.fromkeys(STAGES, size) for n, size in enumerate(sizes)}, 2 * sum(sizes))
    pools = {name: Pool(weight=1 + int(name)) for name in wanted.pools}
    small, large = (share(Policy(pools=pools, budget_cores=cores), wanted) for cores in (budget, budget + more))
    assert all(small.pools[name]["vad"] <= large.pools[name]["vad"] <= wanted.pools[name]["vad"] for name in pools)
