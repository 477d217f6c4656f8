"""Recognition options, as a request gives them and as a business sets them."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from voxlane.errors import InputError
from voxlane.search.patterns import MAX_PHRASE_LENGTH, MAX_PHRASES
from voxlane.search.phrases import MAX_WEIGHT, Phrase

MAX_LISTS = 20
NAME_PATTERN = r"^\w[\w.-]{0,63}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
PhraseText = Annotated[str, StringConstraints(max_length=MAX_PHRASE_LENGTH)]


def check_name(name: str, what: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name!r} cannot name a {what}: use up to 64 letters, digits, '.', '_' and '-'")


class Strict(BaseModel):
    """A misspelt field is refused, not passed over."""

    model_config = ConfigDict(extra="forbid")


class WeightedPhrase(Strict):
    phrase: PhraseText
    weight: float = Field(1.0, ge=-MAX_WEIGHT, le=MAX_WEIGHT)


PhraseList = Annotated[list[PhraseText | WeightedPhrase], Field(max_length=MAX_PHRASES, fail_fast=True)]


def to_phrases(listed: PhraseList) -> list[Phrase]:
    return [Phrase(item) if isinstance(item, str) else Phrase(item.phrase, item.weight) for item in listed]


class Options(Strict):
    """What is left out, or null, takes the business's default."""

    model: Name | None = Field(None, description="A served model. By default the first.")
    lm: Name | Literal[""] | None = Field(None, description='One of the business\'s language models, or "" for none.')
    hotword_lists: list[Name] | None = Field(None, max_length=MAX_LISTS, description="The business's lists to apply.")
    vad: Literal["webrtc", "none"] | None = None
    rescore: bool | None = None
    punct: bool | None = None
    itn: bool | None = None
    redact: bool | None = None
    mix_channels: bool | None = None


class Inline(Strict):
    """The phrases that a request brings with it."""

    hotwords: PhraseList = Field(default_factory=list, description="Added to the lists' phrases.")
    slots: dict[Name, PhraseList] = Field(default_factory=dict, max_length=20, description="Names for the LM's slots.")


BUILT_IN = Options(
    lm="", hotword_lists=[], vad="webrtc", rescore=True, punct=True, itn=True, redact=False, mix_channels=False
)


def settle(defaults: Options, requested: Options, enforced: Options) -> Options:
    """Each overrides the one before it, except that enforced lists are added to the others."""
    values: dict[str, Any] = {}
    for layer in (BUILT_IN, defaults, requested):
        values |= layer.model_dump(include=set(Options.model_fields), exclude_none=True)
    lists = dict.fromkeys([*(enforced.hotword_lists or []), *values["hotword_lists"]])
    if len(lists) > MAX_LISTS:
        raise InputError(f"hotword_lists: at most {MAX_LISTS}, counting those that are enforced")
    return Options.model_validate(values | enforced.model_dump(exclude_none=True) | {"hotword_lists": list(lists)})
