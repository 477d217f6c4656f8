"""Erasing jobs, on request or by age, and sweeping away objects that the ledger no longer refers to."""

from collections.abc import Callable, Sequence
from functools import partial

from ..common.ledger import businesses, jobs, parts, resources
from ..common.ledger.database import Record, Transaction
from ..common.logs import log
from ..common.platform import Platform

BATCH = 200  # jobs in one transaction, so that others get their turn at the ledger


def erase(platform: Platform, business_id: int, choose: Callable[[Transaction], Sequence[Record]]) -> int:
    """Erase those of a business's jobs that `choose` finds, until it finds none. Their objects are gone on return."""
    erased = 0
    while True:
        with platform.ledger.write() as tx:
            tx.lock_business(business_id)
            chosen = [job for found in choose(tx) if (job := jobs.find(tx, found.id))]
            for job in chosen:
                jobs.erase(tx, job)
        if not chosen:
            break
        for job in chosen:
            platform.objects.delete(*platform.objects.keys("jobs", job.id))
            log.info("job erased", extra={"job_id": job.id})
        erased += len(chosen)
    if erased:
        platform.ledger.scrub()
    return erased


def apply_retention(platform: Platform) -> None:
    def expired(business: Record, tx: Transaction) -> Sequence[Record]:
        return jobs.finished_before(tx, business.id, tx.now - business.retention_days * 86400, BATCH)

    with platform.ledger.read() as tx:
        due = [business for business in businesses.every(tx) if business.retention_days and expired(business, tx)]
    for business in due:
        erase(platform, business.id, partial(expired, business))


def sweep(platform: Platform, chore: Record) -> None:
    kind, owner = chore.subject.split("/")
    # Listed before the ledger is read, so that nothing written since can be taken for unused.
    found = platform.objects.keys(kind, owner)
    with platform.ledger.read() as tx:
        if kind == "resources":
            resource = resources.find(tx, owner)
            used = [] if not resource else found if resource.state == "building" else [resource.key]
        elif job := jobs.find(tx, owner):
            in_progress = f"{chore.subject}/{job.attempt}-" if job.state == "running" else None
            used = [job.audio_key, job.inline_key, job.transcript_key, *parts.keys(tx, job)]
            used += [key for key in found if in_progress and key.startswith(in_progress)]
        else:
            used = []
    platform.objects.delete(*set(found) - set(used))
