"""Every service's probes and metrics. They need no key, and name no business."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from .ledger import lanes
from .problems import Problem, as_problem

health = APIRouter()
router = APIRouter(tags=["operations"])


@health.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "alive"}


@health.get("/readyz")
def ready(request: Request) -> dict[str, str]:
    """Ready when the ledger can be read, and the service's own checks pass.

    A full disk leaves it ready, so that jobs can be read and erased.
    """
    state = request.app.state
    try:
        with state.platform.ledger.read() as tx:
            lanes.held_by(tx, 0)
        for check in getattr(state, "checks", ()):
            check()
    except Exception as error:
        raise Problem("not_ready", as_problem(error).detail) from error
    return {"status": "ready"}


@router.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(REGISTRY), media_type=CONTENT_TYPE_LATEST)


router.include_router(health)
