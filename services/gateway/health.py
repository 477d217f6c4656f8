"""The gateway's metrics, which include the ledger's. Without the admin key they name no business."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..common import probes
from ..common.ledger import businesses, lanes
from ..common.ledger.states import STATES, counts
from ..common.platform import Platform
from .auth import ThePlatform, is_admin

router = APIRouter(tags=["operations"])
router.include_router(probes.health)


class _LedgerCollector(Collector):
    def __init__(self, platform: Platform, by_business: bool) -> None:
        self._platform = platform
        self._by_business = by_business

    def collect(self) -> Iterator[Metric]:
        with self._platform.ledger.read() as tx:
            tallies = {business.name: counts(tx, business.id) for business in businesses.every(tx)}
            running = [lane.job_id is not None for lane in lanes.every(tx)]
        jobs = GaugeMetricFamily("voxlane_jobs", "Jobs in the ledger", labels=["state"])
        for state in STATES:
            jobs.add_metric([state], sum(tally[state] for tally in tallies.values()))
        yield jobs
        yield GaugeMetricFamily("voxlane_lanes", "Lanes of all businesses", len(running))
        yield GaugeMetricFamily("voxlane_lanes_in_use", "Lanes that hold a job", sum(running))
        if self._by_business:
            each = GaugeMetricFamily("voxlane_business_jobs", "Jobs of each business", labels=["business", "state"])
            for name, tally in tallies.items():
                for state, count in tally.items():
                    each.add_metric([name, state], count)
            yield each


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(platform: ThePlatform, admin: Annotated[bool, Depends(is_admin)]) -> Response:
    text = generate_latest(REGISTRY) + generate_latest(_LedgerCollector(platform, admin))
    return Response(text, media_type=CONTENT_TYPE_LATEST)
