"""Reading a request body as it arrives. Its file goes straight to the object store, and never into memory."""

import hashlib
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing, suppress
from typing import Any, TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from ..common.objects import Upload
from ..common.platform import Platform
from ..common.problems import Problem
from .errors import invalid
from .guard import allow_body, check_size

FIELD_BYTES = 8 << 20  # everything but the file
MAX_FIELDS = 10_000
MULTIPART = "multipart/form-data"

Model = TypeVar("Model", bound=BaseModel)


class Body:
    """JSON, a multipart form with a `file`, or a bare file."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.has_file = False
        self.filename: str | None = None
        self.digest = hashlib.sha256()
        self.json: bytes | None = None
        self.fields: dict[str, list[bytearray]] = defaultdict(list)

    def parse(self, model: type[Model], *, lists: Collection[str] = (), objects: Collection[str] = ()) -> Model:
        """In a form, `objects` are fields of JSON, and `lists` are JSON too, or have one item a line or a field."""
        values: dict[str, Any] = {}
        for name, given in self.fields.items():
            try:
                texts = [value.decode("utf-8-sig") for value in given]
                if name in lists:
                    values[name] = [item for text in texts for item in _items(text)]
                elif len(texts) > 1:
                    raise ValueError("it is given more than once")
                elif texts[0] or name == "lm":  # forms send "" for what was left blank; for `lm` it means none
                    values[name] = json.loads(texts[0]) if name in objects else texts[0]
            except (ValueError, RecursionError) as error:
                raise Problem("invalid_request", f"{name[:64]}: {error}") from error
        try:
            return model.model_validate_json(json.dumps(values) if self.json is None else self.json)
        except ValidationError as error:
            raise invalid(error) from None

    def write_file(self, data: bytes) -> None:
        self.has_file = True
        self.digest.update(data)
        self.upload.write(data)


def _items(text: str) -> list[Any]:
    if text.lstrip().startswith("["):
        return list(json.loads(text))
    return [line.strip() for line in text.splitlines() if line.strip()]


class _FormReader:
    def __init__(self, body: Body, boundary: bytes) -> None:
        self._body = body
        self._header = [bytearray(), bytearray()]
        self._disposition: dict[bytes, bytes] = {}
        self._field: bytearray | None = None
        self._field_bytes = self._field_count = 0
        self.complete = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header[0].extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._header[1].extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._data,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _end_header(self) -> None:
        if self._header[0].lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._header[1]))[1]
        self._header = [bytearray(), bytearray()]

    def _begin_part(self) -> None:
        name, filename = (self._disposition.get(key, b"").decode(errors="replace") for key in (b"name", b"filename"))
        self._disposition, self._field = {}, None
        self._field_count += 1
        if self._field_count > MAX_FIELDS:
            raise Problem("too_large", f"the form has over {MAX_FIELDS} fields; send a list as one JSON field")
        if name != "file":
            self._field = bytearray()
            self._body.fields[name.removesuffix("[]")].append(self._field)
        elif self._body.has_file:
            raise Problem("invalid_request", "send one file a request")
        else:
            self._body.write_file(b"")
            self._body.filename = filename[-255:] or None

    def _data(self, data: bytes, start: int, end: int) -> None:
        if self._field is None:
            self._body.write_file(data[start:end])
        else:
            self._field_bytes += end - start
            check_size(self._field_bytes, FIELD_BYTES, "the form, apart from its file,")
            self._field.extend(data[start:end])


def is_json(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type", ""))[0].lower() == b"application/json"


@asynccontextmanager
async def read_body(request: Request, platform: Platform, limit: int, *, bare_file: bool) -> AsyncIterator[Body]:
    """The upload is deleted on leaving, unless it has been committed."""
    media_type, parameters = parse_options_header(request.headers.get("content-type", ""))
    as_json, is_form = is_json(request), media_type.lower() == MULTIPART.encode()
    if not (as_json or is_form or bare_file):
        raise Problem("unsupported_media_type", f"send {MULTIPART} or application/json")
    platform.objects.check_room(allow_body(request, min(limit, FIELD_BYTES) if as_json else limit))
    with closing(platform.objects.upload()) as upload:
        body = Body(upload)
        if as_json:
            body.json = await request.body()
        elif is_form:
            form = None
            with suppress(FormParserError, KeyError):
                form = _FormReader(body, parameters[b"boundary"])
                async for chunk in request.stream():
                    await run_in_threadpool(form.parser.write, chunk)
            if not (form and form.complete):
                raise Problem("invalid_request", "the multipart form is malformed or cut off")
        else:
            async for chunk in request.stream():
                if chunk:
                    await run_in_threadpool(body.write_file, chunk)
        yield body


def documented(model: type[BaseModel], *, as_json: bool, as_file: str = "") -> dict[str, Any]:
    """The OpenAPI description of a body that `read_body` reads, since FastAPI cannot see it."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            reference = value.get("$ref")
            return (
                inline(definitions[reference.split("/")[-1]]) if reference else {k: inline(v) for k, v in value.items()}
            )
        return list(map(inline, value)) if isinstance(value, list) else value

    schema, file = inline(schema), {"type": "string", "format": "binary"}
    form = schema | {"properties": {"file": file} | schema["properties"], "required": ["file"]}
    content = (
        {MULTIPART: form} | ({"application/json": schema} if as_json else {}) | ({as_file: file} if as_file else {})
    )
    return {"requestBody": {"required": True, "content": {kind: {"schema": s} for kind, s in content.items()}}}
