"""Manifests: JSON Lines that pair recordings with what was said in them."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxlane.errors import InputError
from voxlane.textfile import read_text
from voxlane.transcript import join_words


@dataclass(frozen=True)
class Row:
    audio: Path
    text: str
    hotwords: tuple[str, ...] = ()
    # What each channel said, where the row's `segments` name more than one.
    channel_texts: dict[int, str] = field(default_factory=dict)
    # False where `text` is null: the recording has no reference, which differs from having no speech.
    has_text: bool = True

    def references(self, heard: Collection[int]) -> dict[int | None, str]:
        """What was said on each channel, so that two people talking at once is no error of order.

        Unless the row tells channels apart and several were `heard`, it is one text for all, under None.
        """
        if not self.channel_texts or len(heard) < 2:
            return {None: self.text or join_words(self.channel_texts.values())}
        return {channel: self.channel_texts.get(channel, "") for channel in sorted({*heard, *self.channel_texts})}


def read_manifest(path: Path, *, needs_text: bool = True) -> list[Row]:
    rows = []
    # Not splitlines(), which also breaks at separators that may stand inside a JSON string.
    for number, line in enumerate(read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            try:
                rows.append(_row(json.loads(line), path.parent, needs_text))
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: expected one JSON object a line ({error.msg})") from error
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not rows:
        raise InputError(f"{path} has no rows")
    return rows


def _row(value: Any, folder: Path, needs_text: bool) -> Row:
    if not isinstance(value, dict):
        raise InputError("expected one JSON object a line")
    fields = {key.strip().lower(): item for key, item in value.items()}
    audio, text, hotwords = fields.get("audio"), fields.get("text"), fields.get("hotwords") or []
    if not audio or not isinstance(audio, str):
        raise InputError('"audio" must be the path of a recording')
    if not isinstance(text, str | None) or (needs_text and "text" not in fields):
        raise InputError('"text" must be a string: what was said, or "" for no speech')
    if not isinstance(hotwords, list) or not all(isinstance(phrase, str) for phrase in hotwords):
        raise InputError('"hotwords" must be a list of strings')
    path = folder / audio.strip().replace("\\", "/")
    return Row(path, text or "", tuple(hotwords), _channel_texts(fields.get("segments") or []), text is not None)


def _channel_texts(segments: Any) -> dict[int, str]:
    texts = defaultdict(list)
    try:
        for segment in sorted(segments, key=lambda segment: float(segment.get("start", 0))):
            texts[int(segment.get("channel") or 0)].append(segment["text"])
        return {channel: " ".join(parts) for channel, parts in texts.items()} if len(texts) > 1 else {}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError('"segments" must be a list of objects with "channel", "start" and "text"') from error
