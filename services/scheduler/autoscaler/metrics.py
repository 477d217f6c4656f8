"""What the leader last decided, for Prometheus. The other schedulers report no pool."""

from collections.abc import Mapping

from prometheus_client import Gauge

from .config import Policy
from .deployments import Deployment
from .policy import Decision, View

LEADER = Gauge("voxlane_autoscaler_leader", "1 if this scheduler leads, and its last round succeeded")
REPLICAS = Gauge("voxlane_replicas", "Replicas asked for", ["pool", "stage"])
READY = Gauge("voxlane_replicas_ready", "Replicas that are ready", ["pool", "stage"])
BACKLOG = Gauge("voxlane_backlog_seconds", "Estimated audio of unfinished jobs that are not paused", ["pool"])
OLDEST = Gauge("voxlane_oldest_job_seconds", "Age of the oldest of those jobs", ["pool"])
TARGET = Gauge("voxlane_target_wait_seconds", "The pool's target wait", ["pool"])
LIMITED = Gauge("voxlane_pool_limited", "1 if this keeps the pool smaller than its load asks for", ["pool", "limit"])
STREAMS = Gauge("voxlane_pool_streams", "Live streams in progress", ["pool"])
LIVE_LANES = Gauge("voxlane_pool_live_lanes", "Lanes of the live workers that take streams", ["pool"])


def report(policy: Policy, view: View, decision: Decision, found: Mapping[tuple[str, str], Deployment]) -> None:
    LEADER.set(1)
    for key, deployment in found.items():
        REPLICAS.labels(*key).set(deployment.replicas)
        READY.labels(*key).set(deployment.ready)
    for name, pool in view.pools.items():
        state = decision.state.pools[name]
        BACKLOG.labels(name).set(state.backlog_seconds)
        OLDEST.labels(name).set(max((load.oldest_seconds for load in pool.businesses.values()), default=0))
        TARGET.labels(name).set(policy.pools[name].target_wait_seconds)
        STREAMS.labels(name).set(pool.streams)
        LIVE_LANES.labels(name).set(pool.live_lanes)
        LIMITED.labels(name, "lanes").set(state.lane_limited)
        LIMITED.labels(name, "replicas").set(state.replica_limited)
        LIMITED.labels(name, "budget").set(decision.plan.pools[name] != decision.wanted.pools[name])


def withdraw() -> None:
    LEADER.set(0)
    for gauge in (REPLICAS, READY, BACKLOG, OLDEST, TARGET, LIMITED, STREAMS, LIVE_LANES):
        gauge.clear()
