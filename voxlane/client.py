"""A voxlane server, used from Python like a `Transcriber`."""

from __future__ import annotations

import json
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any
from urllib.parse import quote

import httpx2
import tenacity

from voxlane.errors import AudioError, ServerError
from voxlane.live.remote import RemoteStream
from voxlane.search.patterns import Phrases, checked_phrases
from voxlane.sources import AudioSource, open_seekable, source_name
from voxlane.transcript import Transcript

POLL_SECONDS = 30
FINISHED = ("done", "failed", "cancelled")
PASSING_STATUSES = (429, 502, 503, 504, 507)
NEEDS_SCHEME = "the server's URL must begin with http:// or https://"


class Client:
    """Requests that meet a passing fault, such as a restart or a full backlog, are repeated for `retry_seconds`."""

    def __init__(self, url: str, api_key: str, *, retry_seconds: float = 60) -> None:
        self._http = httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {api_key.strip()}"}, timeout=2 * POLL_SECONDS
        )
        self._retry_seconds = retry_seconds

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def transcribe(self, audio: AudioSource, *, timeout: float | None = None, **options: Any) -> Transcript:
        """Submit a recording and wait for its transcript. `options` are those of `submit`."""
        return self.result(self.submit(audio, **options), timeout=timeout)

    def submit(
        self,
        audio: AudioSource | None = None,
        *,
        hotwords: Phrases = (),
        slots: Mapping[str, Phrases] | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> str:
        """Queue a recording, or an `audio_url`, and return the job's id. `options` are the fields of POST /v1/jobs."""
        fields = _fields(hotwords, slots, options)
        # With a key, a request whose answer was lost can be repeated without making a second job.
        headers = {"Idempotency-Key": idempotency_key or secrets.token_hex(16)}
        if audio is None:
            return str(self.request("POST", "/v1/jobs", json=fields, headers=headers).json()["id"])
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
        name = source_name(audio)
        with ExitStack() as resources:
            try:
                file = open_seekable(audio, resources)
            except OSError as error:
                raise AudioError(f"{name}: {error.strerror}") from error
            files = {"file": (os.path.basename(name).encode(errors="replace").decode(), file)}  # noqa: PTH119
            return str(self.request("POST", "/v1/jobs", data=form, files=files, headers=headers).json()["id"])

    def live(
        self,
        *,
        sample_rate: int = 16000,
        hotwords: Phrases = (),
        slots: Mapping[str, Phrases] | None = None,
        **options: Any,
    ) -> RemoteStream:
        """Open a stream. `options` are the fields of its `start` message. A refusal raises `ServerError` at once."""
        url = self._http.base_url.join("v1/live")
        if url.scheme not in ("http", "https"):
            raise ServerError("invalid_request", NEEDS_SCHEME)
        start = _fields(hotwords, slots, options) | {"type": "start", "sample_rate": sample_rate}
        return RemoteStream("ws" + str(url).removeprefix("http"), self._http.headers["Authorization"], start)

    def job(self, job_id: str, *, wait: float = 0) -> dict[str, Any]:
        return dict(self.request("GET", f"/v1/jobs/{quote(job_id, '')}", params={"wait": wait}).json())

    def jobs(self, **filters: str) -> Iterator[dict[str, Any]]:
        """Every job that matches `state`, `batch` and `metadata.NAME`, newest first."""
        query = filters | {"limit": "1000"}
        while True:
            page = self.request("GET", "/v1/jobs", params=query).json()
            yield from page["jobs"]
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def result(self, job_id: str, *, timeout: float | None = None) -> Transcript:
        """Wait for a job. Raises `AudioError` for a bad recording, as `Transcriber` does, and `TimeoutError`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while (job := self.job(job_id, wait=max(0, min(POLL_SECONDS, deadline - time.monotonic()))))[
            "state"
        ] not in FINISHED:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{job_id} is still {job['state']}")
        if job["state"] == "done":
            return Transcript.from_json(self.request("GET", f"/v1/jobs/{job['id']}/transcript").content)
        fault = job["error"] if job["state"] == "failed" else {"code": "cancelled", "detail": "the job was cancelled"}
        raise AudioError(fault["detail"]) if fault["code"] == "bad_audio" else ServerError(**fault)

    def request(self, method: str, path: str, **arguments: Any) -> httpx2.Response:
        """Any route of the API. Raises `ServerError`, with the problem's code."""

        def send() -> httpx2.Response:
            try:
                response = self._http.request(method, path, **arguments)
            except httpx2.UnsupportedProtocol as error:
                raise ServerError("invalid_request", NEEDS_SCHEME) from error
            except httpx2.TransportError as error:
                raise ServerError(
                    "unreachable", f"cannot reach {self._http.base_url} ({error})", retry_after=0
                ) from error
            if response.is_success:
                return response
            is_problem = response.headers.get("content-type") == "application/problem+json"
            problem = (
                response.json() if is_problem else {"code": "http_error", "detail": f"status {response.status_code}"}
            )
            asked = response.headers.get("retry-after", "")
            retry_after = (int(asked) if asked.isdecimal() else 0) if response.status_code in PASSING_STATUSES else None
            raise ServerError(problem["code"], problem["detail"], retry_after=retry_after)

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: getattr(error, "retry_after", None) is not None),
            wait=_delay,
            stop=tenacity.stop_before_delay(self._retry_seconds),
            reraise=True,
        )(send)


def _delay(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
    return asked or tenacity.wait_exponential(0.1, max=5)(state)


def _fields(hotwords: Phrases, slots: Mapping[str, Phrases] | None, options: Mapping[str, Any]) -> dict[str, Any]:
    fields = {name: value for name, value in options.items() if value is not None}
    fields["hotwords"] = _listed(hotwords, "hotword")
    fields["slots"] = {name: _listed(names, f"{name} name") for name, names in (slots or {}).items()}
    return fields


def _listed(phrases: Phrases, kind: str) -> list[dict[str, Any]]:
    return [{"phrase": phrase.text, "weight": phrase.weight} for phrase in checked_phrases(phrases, kind)]
