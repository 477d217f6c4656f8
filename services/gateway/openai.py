"""OpenAI's transcription route, for programs written against its SDK. Each request is an ordinary job."""

import math
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import Field

from voxlane.text.formats import render
from voxlane.transcript import Transcript

from ..common.ledger import jobs, queues
from ..common.ledger.database import Record
from ..common.ledger.states import UNFINISHED
from ..common.platform import Platform
from ..common.problems import Problem
from . import submission
from .auth import Submitter, ThePlatform
from .errors import OPENAI_PATH
from .forms import Body, documented, read_body
from .jobs import stored_transcript, wait_for
from .submission import JobRequest

router = APIRouter(tags=["OpenAI"])

LANGUAGES = {"zh": "chinese", "en": "english"}
LOOK_EVERY_SECONDS = 2


class TranscriptionRequest(JobRequest):
    """OpenAI's fields, beside those of a job. Those that steer Whisper's sampling are accepted and have no effect."""

    model: str | None = Field(None, description="A served model. Any other name, such as whisper-1, is the default.")
    language: str | None = None
    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = Field(default_factory=list)
    stream: bool = False
    prompt: str | None = None
    temperature: float | None = None
    chunking_strategy: str | None = None


@router.post(OPENAI_PATH, openapi_extra=documented(TranscriptionRequest, as_json=False))
async def transcribe(request: Request, platform: ThePlatform, business: Submitter) -> Response:
    await run_in_threadpool(submission.check_open, platform, business, None)
    async with read_body(request, platform, platform.settings.max_upload, bare_file=False) as body:
        wanted = await run_in_threadpool(_parse, platform, business, body)
        job = await submission.intake(platform).accept(business, lambda: wanted, body, None)
    while (view := await wait_for(platform, business, job.id, LOOK_EVERY_SECONDS)).state in UNFINISHED:
        if view.state == "paused" or await request.is_disconnected():
            # Nobody is left to learn the job's id, and the SDK's retry would make another.
            await run_in_threadpool(_cancel, platform, business, job.id)
            raise Problem("wrong_state", "the job was cancelled, because its queue is paused or its client has gone")
    if view.state != "done":
        raise (
            Problem(view.error.code, view.error.detail)
            if view.error
            else Problem("wrong_state", "the job was cancelled")
        )

    def answer() -> Response:
        response = _respond(Transcript.from_json(stored_transcript(platform, business, job.id)), wanted)
        response.headers["X-Request-ID"] = job.id
        return response

    return await run_in_threadpool(answer)


def _parse(platform: Platform, business: Record, body: Body) -> TranscriptionRequest:
    lists = (*submission.LISTS, "timestamp_granularities")
    wanted = body.parse(TranscriptionRequest, lists=lists, objects=submission.OBJECTS)
    if wanted.stream:
        raise Problem("invalid_request", "stream is not supported on this route")
    served = platform.catalog.served
    chosen = business.enforced["model"] or (wanted.model if wanted.model in served else None)
    models = [platform.catalog.named(chosen or business.defaults["model"]), *([] if chosen else served.values())]
    language = (wanted.language or "").lower().partition("-")[0]
    model = next((model for model in models if language in ("", model.language)), None)
    if not model:
        raise Problem("invalid_request", f"model {models[0].name} does not speak the language asked for")
    wanted.model = model.name
    return wanted


def _cancel(platform: Platform, business: Record, job_id: str) -> None:
    with platform.ledger.write() as tx:
        queues.act(tx, jobs.get(tx, business.id, job_id), "cancel")


def _respond(transcript: Transcript, wanted: TranscriptionRequest) -> Response:
    if wanted.response_format == "text":
        return PlainTextResponse(transcript.text + "\n")
    if wanted.response_format in ("srt", "vtt"):
        return PlainTextResponse(render(transcript, wanted.response_format))
    usage = {"type": "duration", "seconds": math.ceil(transcript.duration)}
    answer: dict[str, Any] = {"text": transcript.text, "usage": usage}
    if wanted.response_format == "verbose_json":
        answer |= {"task": "transcribe", "language": LANGUAGES[transcript.language], "duration": transcript.duration}
        # The SDK's type requires Whisper's own measures. They get values that its users' filters let through.
        neutral = {"seek": 0, "tokens": [], "temperature": 0.0, "compression_ratio": 1.0, "no_speech_prob": 0.0}
        answer["segments"] = [
            {"id": number, "start": s.start, "end": s.end, "text": s.text, "channel": s.channel}
            | {"avg_logprob": math.log(max(s.confidence, 1e-3))}
            | neutral
            for number, s in enumerate(transcript.segments)
        ]
        if "word" in wanted.timestamp_granularities:
            words = (word for segment in transcript.segments for word in segment.words)
            answer["words"] = [{"word": word.word, "start": word.start, "end": word.end} for word in words]
    return JSONResponse(answer)
