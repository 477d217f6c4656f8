"""Delivering a job's events, signed as Standard Webhooks."""

from datetime import UTC, datetime
from typing import Any

import httpx2
from sqlalchemy import select, update
from standardwebhooks import Webhook

from ..common import outbound
from ..common.ledger.database import Record
from ..common.ledger.schema import businesses, events, jobs
from ..common.logs import log
from ..common.metrics import CALLBACKS
from ..common.platform import Platform
from ..common.problems import Problem

TIMEOUT_SECONDS = 15
# In units of the `callback_retry_seconds` setting: by default from 5 s to a day, three days in all.
DELAYS = (1, 6, 60, 360, 1440, 3600, 7200, 10080, 14400, 17280)
GONE = 410  # the receiver asks for no more


def deliver(platform: Platform, chore: Record) -> float | None:
    query = select(events, jobs.c.id.label("job_id"), jobs.c.callback_url, businesses.c.webhook_secret).where(
        events.c.id == chore.subject, events.c.job_seq == jobs.c.seq, jobs.c.business_id == businesses.c.id
    )
    with platform.ledger.read() as tx:
        event = tx.first(query.where(events.c.state == "pending"))
    if not event:
        return None
    delivery = _post(platform, event)
    status = delivery.get("status", 0)
    last = status == GONE or len(event.deliveries) >= len(DELAYS)
    state = "delivered" if 200 <= status < 300 else "failed" if last else "pending"
    with platform.ledger.write() as tx:
        history = [*event.deliveries, delivery | {"at": tx.now}]
        tx.run(update(events).where(events.c.id == event.id).values(state=state, deliveries=history))
    CALLBACKS.labels(state).inc()
    log.info("callback sent", extra={"job_id": event.job_id, "state": state, "status": status})
    return DELAYS[len(event.deliveries)] * platform.settings.callback_retry_seconds if state == "pending" else None


def _post(platform: Platform, event: Record) -> dict[str, Any]:
    now = datetime.now(UTC).replace(microsecond=0)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(event.webhook_secret).sign(event.id, now, event.body),
    }
    try:
        with outbound.request(
            "POST",
            event.callback_url,
            platform.settings.allowed_networks,
            timeout=TIMEOUT_SECONDS,
            needs_tls=False,
            headers=headers,
            content=event.body.encode(),
        ) as response:
            return {"status": response.status_code}
    except Problem as problem:
        return {"error": problem.code}
    except (httpx2.HTTPError, OSError) as error:
        return {"error": type(error).__name__}
