"""One leader among the schedulers, by a Kubernetes Lease.

The client's own election runs a callback that it never stops. Here the leader asks again before each thing it does.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from kubernetes.client import ApiClient, ApiException, CoordinationV1Api, V1LeaseSpec

REQUEST_SECONDS = 5


class Lease:
    """The chart makes the object, so that the scheduler needs rights to this one only."""

    def __init__(
        self,
        client: ApiClient,
        namespace: str,
        name: str,
        identity: str,
        seconds: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._api = CoordinationV1Api(client)
        self._where: dict[str, Any] = {"name": name, "namespace": namespace, "_request_timeout": REQUEST_SECONDS}
        self._identity, self._seconds, self._clock = identity, seconds, clock
        self._version, self._seen_at = "", 0.0
        self._ends_at = -float("inf")

    @property
    def held(self) -> bool:
        return self._clock() < self._ends_at

    def claim(self) -> bool:
        """Take or renew it. Clocks may differ, so another's lapses once it has been seen unchanged for its term."""
        asked_at = self._clock()
        lease = self._read()
        spec = lease.spec or V1LeaseSpec()
        if lease.metadata.resource_version != self._version:
            self._version, self._seen_at = lease.metadata.resource_version, self._clock()
        # The API server refuses a time without microseconds, which is how Python writes a whole second.
        now = datetime.now(UTC)
        now = now.replace(microsecond=now.microsecond or 1)
        if spec.holder_identity != self._identity:
            self._ends_at = -float("inf")
            if spec.holder_identity and self._clock() < self._seen_at + (spec.lease_duration_seconds or self._seconds):
                return False
            spec.acquire_time, spec.lease_transitions = now, (spec.lease_transitions or 0) + 1
        spec.holder_identity, spec.renew_time, spec.lease_duration_seconds = self._identity, now, self._seconds
        if self._replace(lease, spec):
            self._ends_at = asked_at + self._seconds
        return self.held

    def release(self) -> None:
        """So that another takes over at once, and not a term later."""
        if self.held:
            self._ends_at = -float("inf")
            lease = self._read()
            if lease.spec.holder_identity == self._identity:
                self._replace(lease, V1LeaseSpec(lease_transitions=lease.spec.lease_transitions))

    def _read(self) -> Any:
        return self._api.read_namespaced_lease(**self._where)

    def _replace(self, lease: Any, spec: V1LeaseSpec) -> bool:
        """Fails if anyone has written since `lease` was read."""
        lease.spec = spec
        try:
            self._api.replace_namespaced_lease(body=lease, **self._where)
        except ApiException as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return False
        return True
