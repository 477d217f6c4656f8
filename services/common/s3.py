"""The object store, as a bucket of S3 or of a store that speaks its protocol."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import boto3
import smart_open.s3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from .objects import Store
from .problems import outage, storage_full
from .settings import Addressing, Settings

CHUNK_BYTES = 1 << 20
# One request for all but the largest, since the pieces of an upload that is killed stay in the bucket unseen.
TRANSFER = TransferConfig(multipart_threshold=1 << 30, multipart_chunksize=64 << 20, use_threads=False)


def connect(endpoint: str | None, addressing: Addressing, **account: str) -> Any:
    """A client. Without an `account`, it has that of the usual AWS_* settings."""
    config = Config(
        s3={"addressing_style": addressing},
        signature_version="s3v4",
        # Alibaba OSS, among others, refuses the checksums that boto3 adds by default.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        retries={"mode": "standard"},
        connect_timeout=10,
        max_pool_connections=64,
    )
    return boto3.Session(**account).client("s3", endpoint_url=endpoint, config=config)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response["Error"].get("Code")
        if code == "NoSuchKey":
            raise FileNotFoundError(code) from error
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 507:
            raise storage_full() from error
        raise outage(f"the object store ({code})") from error
    except BotoCoreError as error:
        raise outage(f"the object store ({type(error).__name__})") from error


class S3Store(Store):
    def __init__(self, scratch: Path, settings: Settings) -> None:
        super().__init__(scratch, settings)
        self._client = connect(settings.s3_endpoint, settings.s3_addressing)
        self._bucket = str(settings.s3_bucket)

    def close(self) -> None:
        self._client.close()

    def check(self) -> None:
        with _translated():
            self._client.list_objects_v2(Bucket=self._bucket, MaxKeys=1)

    def create(self) -> None:
        """Make the bucket, unless it is there."""
        with _translated():
            try:
                self._client.list_objects_v2(Bucket=self._bucket, MaxKeys=1)
            except self._client.exceptions.NoSuchBucket:
                region = self._client.meta.region_name
                place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
                self._client.create_bucket(
                    Bucket=self._bucket, **{} if region in ("us-east-1", "aws-global") else place
                )

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        with _translated():
            self._client.put_object(Bucket=self._bucket, Key=key, Body=data)

    def take(self, path: Path, key: str, *, durable: bool = True) -> None:
        with _translated(), path.open("rb") as file:
            self._client.upload_fileobj(file, self._bucket, key, Config=TRANSFER)

    def get(self, key: str) -> bytes:
        with _translated():
            data: bytes = self._client.get_object(Bucket=self._bucket, Key=key)["Body"].read()
        return data

    def download(self, key: str, file: IO[bytes]) -> None:
        with _translated(), closing(self._client.get_object(Bucket=self._bucket, Key=key)["Body"]) as body:
            shutil.copyfileobj(body, file, CHUNK_BYTES)

    def open(self, key: str) -> IO[bytes]:
        with _translated():
            try:
                file: Any = smart_open.s3.open(self._bucket, key, "rb", client=self._client)
            except OSError as error:  # which wraps boto3's
                raise getattr(error, "backend_error", error) from None
        return cast(IO[bytes], file)

    @contextmanager
    def local(self, key: str) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            self.download(key, file)
            file.seek(0)
            yield file

    def delete(self, *keys: str) -> None:
        # One by one: DeleteObjects needs a checksum, and stores disagree about which.
        with _translated():
            for key in keys:
                self._client.delete_object(Bucket=self._bucket, Key=key)

    def keys(self, kind: str, owner: str) -> list[str]:
        with _translated():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=f"{kind}/{owner}/"
            )
            return [found["Key"] for page in pages for found in page.get("Contents", ())]
