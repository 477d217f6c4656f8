"""The ways in which a request or a job can be refused. The codes are a stable part of the API."""

import errno

from voxlane.errors import VoxlaneError

STATUSES = {
    "address_not_allowed": 422,
    "audio_unavailable": 422,
    "backlog_full": 429,
    "bad_audio": 422,
    "cancelled": 409,
    "forbidden": 403,
    "idempotency_conflict": 409,
    "idle_timeout": 408,
    "in_use": 409,
    "internal_error": 500,
    "invalid_request": 422,
    "method_not_allowed": 405,
    "name_taken": 409,
    "no_live_capacity": 503,
    "no_live_lane": 429,
    "not_found": 404,
    "not_ready": 503,
    "resource_unavailable": 422,
    "server_stopping": 503,
    "source_not_allowed": 403,
    "storage_full": 507,
    "too_large": 413,
    "unauthorized": 401,
    "unknown_resource": 422,
    "unsupported_media_type": 415,
    "worker_killed": 500,
    "worker_lost": 503,
    "wrong_state": 409,
}


class Problem(VoxlaneError):
    """Raised in a worker, it fails the job for good, unless it is `passing`."""

    def __init__(self, code: str, detail: str, *, passing: bool = False) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.passing = passing
        self.status = STATUSES[code]


def storage_full() -> Problem:
    return Problem("storage_full", "the server's disk is full; try again later", passing=True)


def outage(what: str) -> Problem:
    """A server that voxlane stands on is away. Workers wait for it, and it costs a job no attempt."""
    return Problem("not_ready", f"{what} cannot be reached; try again later", passing=True)


def as_problem(error: BaseException) -> Problem:
    """What a client may be told of any exception. An unknown one's message is withheld: it could be private."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return storage_full()
    if getattr(getattr(error, "orig", None), "sqlite_errorname", None) == "SQLITE_FULL":
        return storage_full()
    return Problem("internal_error", f"the server met an unexpected {type(error).__name__}", passing=True)
