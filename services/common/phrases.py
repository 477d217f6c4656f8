"""The hotwords and slot names that a job pinned."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from pydantic import TypeAdapter

from voxlane.search.phrases import Phrase

from .ledger.database import Record
from .objects import Store
from .options import Inline, to_phrases
from .problems import Problem

PHRASES = TypeAdapter(list[Phrase])


class PhraseKeys(NamedTuple):
    enforced: tuple[str, ...]
    inline: str | None
    others: tuple[str, ...]

    @classmethod
    def of(cls, job: Record) -> Self:
        lists = job.pins["hotword_lists"]
        keys, enforced = tuple(pin["key"] for pin in lists), sum(pin["enforced"] for pin in lists)
        return cls(keys[:enforced], job.inline_key, keys[enforced:])


def read_phrases(objects: Store, keys: PhraseKeys) -> tuple[list[Phrase], dict[str, list[Phrase]]]:
    """Hotwords, and names by slot. Where a phrase stands twice, the search takes its first weight."""

    def read(lists: tuple[str, ...]) -> list[Phrase]:
        return [phrase for key in lists for phrase in PHRASES.validate_json(objects.get(key))]

    inline = Inline.model_validate_json(objects.get(keys.inline)) if keys.inline else Inline()
    slots = {name: to_phrases(names) for name, names in inline.slots.items()}
    return [*read(keys.enforced), *to_phrases(inline.hotwords), *read(keys.others)], slots


@contextmanager
def pinned() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Problem("resource_unavailable", "a list or language model that the job pinned was deleted") from error
