"""The autoscaler's loop. It has a thread of its own, so jobs flow whatever becomes of the API server."""

import secrets
import socket
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kubernetes.client import ApiException
from urllib3.exceptions import HTTPError

from ...common.ledger import businesses, live, load
from ...common.ledger.database import Transaction
from ...common.logs import log
from ...common.loops import Loop, repeating
from ...common.platform import Platform
from ...common.settings import SHARED_POOL
from . import metrics
from .config import LIVE, STAGES, TRITON, Policy, Pool
from .deployments import Deployment, Deployments, connect
from .estimates import past_stretches, usual_rise
from .lease import Lease
from .policy import Decision, PoolView, State, View, decide
from .settings import read_autoscaler_settings

SAMPLE_SECONDS = 60
ABSENT = Deployment("", 0, 0)

Found = Mapping[tuple[str, str], Deployment]


@contextmanager
def autoscaling(platform: Platform) -> Iterator[None]:
    """Does nothing, and looks for no cluster, unless VOXLANE_AUTOSCALER_RELEASE is set."""
    own, settings = read_autoscaler_settings(), platform.settings
    if not own.release:
        yield
        return
    pools = {name: own.policy.pools.get(name, Pool()) for name in (SHARED_POOL, *settings.pools)}
    limits = {"partitions": settings.kafka_partitions, "parts_in_flight": settings.parts_in_flight}
    policy = own.policy.model_copy(update={"pools": pools, **limits})
    with connect(own) as client:
        identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        lease = Lease(client, own.namespace, f"{own.release}-autoscaler", identity, own.lease_seconds)
        autoscaler = Autoscaler(platform, policy, Deployments(client, own.namespace, own.release), lease)
        try:
            with repeating(platform, [Loop(autoscaler.step, policy.interval_seconds)]):
                yield
        finally:
            with _tolerated("the Lease could not be given up"):
                lease.release()


class Autoscaler:
    def __init__(self, platform: Platform, policy: Policy, deployments: Deployments, lease: Lease) -> None:
        self._platform, self._policy, self._deployments, self._lease = platform, policy, deployments, lease
        self._term: _Term | None = None

    def step(self) -> None:
        if not self._lease.held:  # another may have led since, so what this one remembers is stale
            self._term = None
        reported = False
        try:
            with _tolerated("the autoscaler cannot use the Kubernetes API"):
                reported = self._lease.claim() and self._lead()
        finally:
            if not reported:
                metrics.withdraw()

    def _lead(self) -> bool:
        found = self._deployments.read()
        with self._platform.ledger.read() as tx:
            if not self._term:
                log.info("leading the autoscaler")
                self._term = _Term(self._platform, self._policy, tx)
            view, streams_by_host = self._term.look(tx, found), live.streams_by_host(tx)
        decision = self._term.decide(view)
        counts = {(pool, s): count for pool, stages in decision.plan.pools.items() for s, count in stages.items()}
        counts |= {(pool, LIVE): count for pool, count in decision.live.items()} | {("", TRITON): decision.plan.triton}
        for (pool, stage), count in counts.items():
            deployment = found.get((pool, stage))
            if not deployment or deployment.replicas == count or not self._lease.held:
                continue
            facts = {"deployment": deployment.name, "from": deployment.replicas, "to": count}
            if (
                stage == LIVE
                and count < deployment.replicas
                and (own := self._policy.pools[pool].live)
                and own.idle_first
            ):
                with _tolerated("the busy live workers could not be marked", refusals_only=True):
                    self._deployments.spare_the_busy(pool, streams_by_host)
            # One Deployment's refusal, as in the middle of an upgrade, must not keep the others asleep.
            with _tolerated(f"{deployment.name} could not be scaled", refusals_only=True):
                self._deployments.scale(deployment, count)
                log.info("scaled", extra=facts)
        self._term.record(view.now, decision)
        metrics.report(self._policy, view, decision, {key: found[key] for key in counts if key in found})
        return True


class _Term:
    """What a leader remembers from one round to the next."""

    def __init__(self, platform: Platform, policy: Policy, tx: Transaction) -> None:
        self._platform, self._policy = platform, policy
        self._state = State()
        self._cursor = load.Cursor(load.cursor(tx).seq, tx.now - policy.interval_seconds)
        self._rises: dict[str, float] = {}
        self._forecast_at = -float("inf")
        self._arrived: Counter[str] = Counter()
        self._recorded: dict[str, tuple[float, dict[str, int]]] = {
            name: (self._cursor.time, {}) for name in policy.pools
        }

    def look(self, tx: Transaction, found: Found) -> View:
        since, until = self._cursor, load.cursor(tx)
        if tx.now - self._forecast_at >= SAMPLE_SECONDS:
            self._rises, self._forecast_at = self._forecast(tx), tx.now
        loads: dict[str, dict[str, load.BusinessLoad]] = defaultdict(dict)
        for business in businesses.every(tx):
            pool = self._platform.settings.pool_of(business.name)
            loads[pool][business.name] = load.of_business(tx, business, since, until)
        streams, pools = live.lanes_by_pool(tx), {}
        for name in self._policy.pools:
            own = {stage: found.get((name, stage), ABSENT) for stage in (*STAGES, LIVE)}
            replicas, ready = {s: d.replicas for s, d in own.items()}, {s: d.ready for s, d in own.items()}
            pools[name] = PoolView(loads[name], replicas, ready, self._rises[name], *streams.get(name, (0, 0)))
        self._cursor, triton = until, found.get(("", TRITON), ABSENT)
        return View(tx.now, max(until.time - since.time, 1e-3), pools, triton.replicas, triton.ready)

    def decide(self, view: View) -> Decision:
        decision = decide(self._policy, self._state, view)
        self._state = decision.state
        self._arrived.update({name: round(pool.arrived_seconds) for name, pool in decision.state.pools.items()})
        return decision

    def record(self, now: float, decision: Decision) -> None:
        due = {}
        for name, stages in decision.plan.pools.items():
            replicas = {**stages, TRITON: decision.plan.triton, LIVE: decision.live.get(name, 0)}
            at, before = self._recorded[name]
            if now > at and (now - at >= SAMPLE_SECONDS or replicas != before):
                due[name] = (now - at, replicas)
        if due:
            with self._platform.ledger.write() as tx:
                for name, (seconds, replicas) in due.items():
                    load.record(tx, name, seconds, self._arrived.pop(name, 0), replicas)
                    self._recorded[name] = (now, replicas)

    def _forecast(self, tx: Transaction) -> dict[str, float]:
        names = list(self._policy.pools)
        stretches = past_stretches(tx.now, self._policy.start_seconds)
        days = [[load.arrival_rates(tx, start, end, names) for start, end in pair] for pair in stretches]
        return {name: usual_rise([(a[name], b[name]) for a, b in days if name in a and name in b]) for name in names}


@contextmanager
def _tolerated(warning: str, *, refusals_only: bool = False) -> Iterator[None]:
    try:
        yield
    except ApiException as error:
        log.warning(warning, extra={"status": error.status, "reason": error.reason})
    except HTTPError as error:
        if refusals_only:
            raise
        log.warning(warning, extra={"reason": type(error).__name__})
