"""Errors as RFC 9457 problem documents, and on OpenAI's route in OpenAI's shape."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from voxlane.errors import InputError

from ..common.problems import Problem

OPENAI_PATH = "/v1/audio/transcriptions"
MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = 30


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    kind: {
        "description": "A problem document",
        "content": {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}},
    }
    for kind in ("4XX", "5XX")
}


def respond(path: str, problem: Problem, headers: dict[str, str] | None = None) -> JSONResponse:
    headers, status = dict(headers or {}), problem.status
    detail = problem.detail.encode(errors="replace").decode()
    if problem.code in ("backlog_full", "storage_full"):
        headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if path == OPENAI_PATH:
        # Its SDK would repeat a 409, and it expects 400 for what cannot be processed.
        status = 400 if status in (409, 422) else status
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return JSONResponse(
            {"error": {"message": detail, "type": kind, "param": None, "code": problem.code}}, status, headers
        )
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, code=problem.code, detail=detail)
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)


def invalid(error: ValidationError | RequestValidationError) -> Problem:
    faults = (f"{'.'.join(map(str, fault['loc']))[:200] or 'body'}: {fault['msg']}" for fault in error.errors()[:5])
    return Problem("invalid_request", "; ".join(faults))


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> JSONResponse:
        path = request.scope["path"]
        if isinstance(error, HTTPException):
            if isinstance(error.__cause__, Problem):  # FastAPI wraps what is raised while it reads a body
                return respond(path, error.__cause__)
            code = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "invalid_request")
            return respond(path, Problem(code, error.detail), dict(error.headers or {}))
        if isinstance(error, RequestValidationError):
            return respond(path, invalid(error))
        return respond(path, error if isinstance(error, Problem) else Problem("invalid_request", str(error)))

    for kind in (Problem, InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
