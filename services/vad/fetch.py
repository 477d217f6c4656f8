"""Bringing a job's `audio_url` into the object store, once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import httpx2
from sqlalchemy import update

from ..common import outbound
from ..common.ledger import businesses, schema
from ..common.ledger.businesses import S3Source
from ..common.ledger.database import Record, Transaction
from ..common.objects import new_key
from ..common.problems import Problem
from ..common.settings import Addressing
from ..common.worker import Work

TIMEOUT_SECONDS = 30
MAX_SECONDS = 3600
CHUNK_BYTES = 1 << 20


def s3_location(url: str, granted: Sequence[str]) -> tuple[str, str]:
    """The bucket and key, if they lie inside a granted folder. s3://b/team does not grant s3://b/team-two."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    # Some S3-compatible stores resolve dot segments.
    if ".." in key.replace("\\", "/").split("/") or not any(url.startswith(f"{p.rstrip('/')}/") for p in granted):
        raise Problem("source_not_allowed", "audio_url is outside the S3 prefixes granted to this business")
    if not key:
        raise Problem("invalid_request", "audio_url names no object")
    return bucket, key


def fetch_audio(work: Work) -> str:
    platform, key = work.platform, new_key("jobs", work.job.id, f"{work.message.attempt}-audio")
    download = _from_s3 if work.job.audio_url.startswith("s3://") else _from_web
    with closing(platform.objects.upload()) as upload:
        checked_at = time.monotonic()
        for chunk in download(work):
            upload.write(chunk)
            if upload.size > platform.settings.max_upload:
                raise Problem("too_large", f"the audio is over {platform.settings.max_upload.human_readable()}")
            if work.seconds > MAX_SECONDS:
                raise Problem("audio_unavailable", f"the download took over {MAX_SECONDS} s")
            if time.monotonic() - checked_at > 1:
                checked_at = time.monotonic()
                work.check()
        upload.commit(key)

    def keep(tx: Transaction, job: Record) -> None:
        tx.run(update(schema.jobs).where(schema.jobs.c.seq == job.seq).values(audio_key=key))

    work.record(keep, key)
    return key


def _refusal(status: int) -> Problem:
    passing = status >= 500 or status in (408, 429)
    return Problem("audio_unavailable", f"audio_url answered with status {status}", passing=passing)


def _unreachable(error: Exception) -> Problem:
    # The error's own message would hold the URL, which may be signed.
    return Problem("audio_unavailable", f"audio_url could not be read ({type(error).__name__})", passing=True)


def _from_web(work: Work) -> Iterator[bytes]:
    allowed, plain = work.platform.settings.allowed_networks, {"Accept-Encoding": "identity"}
    url = work.job.audio_url
    try:
        with outbound.request("GET", url, allowed, timeout=TIMEOUT_SECONDS, needs_tls=True, headers=plain) as response:
            if response.status_code != 200:
                raise _refusal(response.status_code)
            yield from response.iter_raw()
    except (httpx2.HTTPError, OSError) as error:
        raise _unreachable(error) from error


def _from_s3(work: Work) -> Iterator[bytes]:
    from botocore.exceptions import BotoCoreError, ClientError

    with work.platform.ledger.read() as tx:  # the grant may have been withdrawn since the job was accepted
        business = businesses.numbered(tx, work.job.business_id)
    bucket, key = s3_location(work.job.audio_url, business.s3_prefixes)
    settings = work.platform.settings
    if source := business.s3_source and S3Source(**business.s3_source):
        account = {"aws_access_key_id": source.access_key_id, "aws_secret_access_key": source.secret_access_key}
        client = _s3(source.endpoint, source.addressing, region_name=source.region, **account)
    else:
        client = _s3(settings.s3_endpoint, settings.s3_addressing)
    try:
        with closing(client.get_object(Bucket=bucket, Key=key)["Body"]) as body:
            yield from body.iter_chunks(CHUNK_BYTES)
    except ClientError as error:
        raise _refusal(error.response["ResponseMetadata"]["HTTPStatusCode"]) from error
    except BotoCoreError as error:
        raise _unreachable(error) from error


@lru_cache(maxsize=256)
def _s3(endpoint: str | None, addressing: Addressing, **account: str) -> Any:
    from ..common.s3 import connect

    return connect(endpoint, addressing, **account)
