"""The routes of a business's hotword lists and language models."""

from dataclasses import asdict
from datetime import datetime
from itertools import groupby
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, TypeAdapter

from voxlane.errors import InputError
from voxlane.search.patterns import checked_phrases
from voxlane.search.phrases import read_phrases
from voxlane.textfile import MAX_BYTES

from ..common.ledger import chores, jobs, resources
from ..common.ledger.database import Record, Transaction
from ..common.objects import new_key
from ..common.options import NAME_PATTERN, Name, PhraseList, Strict, WeightedPhrase, to_phrases
from ..common.phrases import PHRASES
from ..common.platform import Platform
from ..common.problems import Problem
from .auth import Manager, Reader, ThePlatform
from .forms import FIELD_BYTES, Body, documented, read_body

router = APIRouter(prefix="/v1", tags=["lists and language models"])

Collection = Literal["hotword-lists", "language-models"]
KINDS: dict[Collection, resources.Kind] = {"hotword-lists": "hotword list", "language-models": "language model"}
PathName = Annotated[str, Path(pattern=NAME_PATTERN)]
VersionNumber = Annotated[int | None, Query(ge=1, le=10**9)]


class ListRequest(Strict):
    phrases: PhraseList | None = None


class DevRow(Strict):
    job_id: str = Field(max_length=64)
    text: str = Field(description="What was really said in that job's recording.")


class LmRequest(Strict):
    text: str | None = Field(None, description="Instead of a file.")
    model: Name | None = Field(None, description="The model it is for. By default the business's.")
    order: int | None = Field(None, ge=1, le=9)
    dev: list[DevRow] = Field(default_factory=list, max_length=2000, description="To tune on, and to gate by.")


class Version(BaseModel):
    version: int
    state: Literal["building", "ready", "failed"]
    created_at: datetime
    phrase_count: int | None = None
    slots: list[str] | None = None
    report: list[str] | None = None
    error: str | None = None


class Resource(BaseModel):
    name: str
    version: int | None = Field(description="The one that new jobs get.")
    versions: list[Version]
    phrases: list[WeightedPhrase] | None = None


def _view(known: Any) -> Resource:
    versions = [Version(**resource.details | resource._asdict()) for resource in known]
    current = next((resource.version for resource in known if resource.current), None)
    return Resource(name=known[0].name, version=current, versions=versions)


def _reserve(platform: Platform, business: Record) -> str:
    """An id for a new version, with a sweep in case its objects are stored and the version is never recorded."""
    resource_id = resources.new_id()
    with platform.ledger.write() as tx:
        chores.add(tx, "sweep", f"resources/{resource_id}", business.id, jobs.LATE_SWEEP_SECONDS)
    return resource_id


@router.put("/hotword-lists/{name}", openapi_extra=documented(ListRequest, as_json=True, as_file="text/csv"))
async def put_hotword_list(request: Request, platform: ThePlatform, business: Manager, name: PathName) -> Resource:
    """Publish a new version: JSON `phrases`, or a text, CSV or TSV file as a spreadsheet saves it."""

    def publish(body: Body) -> Resource:
        listed = body.parse(ListRequest, lists=["phrases"]).phrases
        if body.has_file == (listed is not None):
            raise Problem("invalid_request", "give either a file or `phrases`")
        try:
            phrases = read_phrases(body.upload.path) if listed is None else to_phrases(listed)
        except InputError as error:
            raise Problem("invalid_request", str(error).replace(str(body.upload.path), "the file")) from None
        data = PHRASES.dump_json(checked_phrases(phrases, "hotword"))
        resource_id = _reserve(platform, business)
        platform.objects.put(key := new_key("resources", resource_id, "phrases"), data)
        with platform.ledger.write() as tx:
            added = resources.add(tx, resource_id, business.id, "hotword list", name, {"phrase_count": len(phrases)})
            resources.settle(tx, added, key)
            return _view(resources.versions(tx, business.id, "hotword list", name))

    async with read_body(request, platform, FIELD_BYTES, bare_file=True) as body:
        return await run_in_threadpool(publish, body)


@router.put(
    "/language-models/{name}", status_code=202, openapi_extra=documented(LmRequest, as_json=True, as_file="text/plain")
)
async def put_language_model(request: Request, platform: ThePlatform, business: Manager, name: PathName) -> Resource:
    """Start building a new version from text, plain or gzipped. It is published if it passes the gate."""

    def start(body: Body) -> Resource:
        wanted = body.parse(LmRequest, objects=["dev"])
        if body.has_file == bool(wanted.text):
            raise Problem("invalid_request", "give either a file or `text`")
        body.write_file((wanted.text or "").encode())
        model = platform.catalog.named(wanted.model or business.enforced["model"] or business.defaults["model"])
        with platform.ledger.read() as tx:
            _check_dev(tx, business, wanted.dev)
        with body.upload.path.open("rb") as file:
            details: dict[str, Any] = {"gzipped": file.read(2) == b"\x1f\x8b", "model": asdict(model)}
        resource_id = _reserve(platform, business)
        details |= {"order": wanted.order, "text_key": new_key("resources", resource_id, "text"), "dev_key": None}
        body.upload.commit(details["text_key"])
        if wanted.dev:
            details["dev_key"] = new_key("resources", resource_id, "dev")
            platform.objects.put(details["dev_key"], TypeAdapter(list[DevRow]).dump_json(wanted.dev))
        with platform.ledger.write() as tx:
            resources.add(tx, resource_id, business.id, "language model", name, details)
            chores.add(tx, "build", resource_id, business.id)
            return _view(resources.versions(tx, business.id, "language model", name))

    async with read_body(request, platform, MAX_BYTES, bare_file=True) as body:
        return await run_in_threadpool(start, body)


def _check_dev(tx: Transaction, business: Record, rows: list[DevRow]) -> None:
    for row in rows:
        job = jobs.find(tx, row.job_id)
        if not (job and job.business_id == business.id and job.state == "done"):
            raise Problem("invalid_request", f"dev: {row.job_id} is not a finished job of this business")


def _add_routes(collection: Collection, kind: resources.Kind) -> None:
    """What lists and language models have in common."""

    @router.get(f"/{collection}")
    def list_all(platform: ThePlatform, business: Reader) -> list[Resource]:
        with platform.ledger.read() as tx:
            return [
                _view(list(known)) for _, known in groupby(resources.every(tx, business.id, kind), lambda r: r.name)
            ]

    @router.get(f"/{collection}/{{name}}")
    def get(platform: ThePlatform, business: Reader, name: PathName, version: VersionNumber = None) -> Resource:
        """A list comes with the phrases of `version`, by default the current one."""
        with platform.ledger.read() as tx:
            known = resources.versions(tx, business.id, kind, name)
        view = _view(known)
        if version and version > len(known):
            raise Problem("not_found", f"{kind} {name} has no version {version}")
        if kind == "hotword list":
            phrases = PHRASES.validate_json(platform.objects.get(known[(version or view.version or 1) - 1].key))
            view.phrases = [WeightedPhrase(phrase=phrase.text, weight=phrase.weight) for phrase in phrases]
        return view

    @router.post(f"/{collection}/{{name}}/rollback")
    def roll_back(platform: ThePlatform, business: Manager, name: PathName, version: VersionNumber = None) -> Resource:
        """Make `version` current, by default the one before. Jobs keep the version that they were submitted with."""
        with platform.ledger.write() as tx:
            resources.roll_back(tx, business.id, kind, name, version)
            return _view(resources.versions(tx, business.id, kind, name))

    @router.delete(f"/{collection}/{{name}}", status_code=204)
    def remove(platform: ThePlatform, business: Manager, name: PathName) -> None:
        """Delete every version, unless the business's options or an unfinished job need one."""
        with platform.ledger.write() as tx:
            resources.remove(tx, business, kind, name)


for _collection, _kind in KINDS.items():
    _add_routes(_collection, _kind)
