"""The options that `transcribe` and `eval` share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voxlane.errors import InputError

if TYPE_CHECKING:
    from voxlane.search.phrases import Phrase
    from voxlane.transcriber import Transcriber

PATH = click.Path(path_type=Path)

_OPTIONS = [
    click.option("--model", required=True, metavar="MODEL", help="zh, en, a WeNet package or an imported folder."),
    click.option("--lm", type=PATH, metavar="DIR", help="A language model from `voxlane lm build`."),
    click.option("--hotwords", type=PATH, metavar="FILE", help="Phrases to favour: one a row, with optional weights."),
    click.option("--slot", "slots", multiple=True, metavar="NAME=FILE", help="Names for the language model's $NAME."),
    click.option("--no-rescore", is_flag=True, help="Skip the attention decoder's second pass."),
    click.option("--punct", type=PATH, metavar="DIR", help="A punctuation model from `voxlane punct train`."),
    click.option("--no-punct", is_flag=True, help="Leave out punctuation and capitals."),
    click.option("--no-itn", is_flag=True, help="Leave numbers as they were spoken."),
    click.option("--redact", is_flag=True, help="Mask phone, ID and card numbers and licence plates."),
    click.option("--mix-channels", is_flag=True, help="Transcribe the average of the channels, not each apart."),
    click.option("--vad", type=click.Choice(["webrtc", "none"]), default="webrtc", show_default=True),
    click.option("--vad-threshold", type=float, metavar="P", help="Lower keeps more doubtful sound."),
    click.option("--vad-min-pause", type=float, metavar="SECONDS", help="A shorter pause does not end a segment."),
    click.option("--vad-pad-before", type=float, metavar="SECONDS", help="Audio kept before speech."),
    click.option("--vad-pad-after", type=float, metavar="SECONDS", help="Audio kept after speech."),
    click.option("--vad-max-speech", type=float, metavar="SECONDS", help="Longer speech is cut."),
    click.option("--threads", type=click.IntRange(1), metavar="N", help="Cores to use. [default: all]"),
]


def recognition_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command receives them as keywords, to pass on to `recognition`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class Recognition:
    transcriber: Transcriber
    hotwords: list[Phrase]
    slots: dict[str, list[Phrase]]
    mix_channels: bool
    redact: bool


def read_lists(options: dict[str, Any]) -> tuple[list[Phrase], dict[str, list[Phrase]]]:
    """The files of --hotwords and --slot."""
    from voxlane.search.phrases import read_phrases

    hotwords = read_phrases(options["hotwords"]) if options["hotwords"] else []
    slots: dict[str, list[Phrase]] = {}
    for slot in options["slots"]:
        name, _, file = slot.partition("=")
        if not (name and file):
            raise InputError(f"--slot {slot}: expected NAME=FILE")
        slots.setdefault(name, []).extend(read_phrases(file))
    return hotwords, slots


def recognition(options: dict[str, Any]) -> Recognition:
    """Reads the small files first, so that a mistake in one shows before a model is downloaded."""
    from voxlane.transcriber import Transcriber
    from voxlane.vad.settings import Vad

    if options["punct"] and options["no_punct"]:
        raise InputError("--punct and --no-punct contradict each other")
    hotwords, slots = read_lists(options)
    settings = {
        "threshold": options["vad_threshold"],
        "min_pause_seconds": options["vad_min_pause"],
        "pad_before_seconds": options["vad_pad_before"],
        "pad_after_seconds": options["vad_pad_after"],
        "max_seconds": options["vad_max_speech"],
    }
    transcriber = Transcriber(
        options["model"],
        lm=options["lm"],
        vad=Vad.named(options["vad"], **{name: value for name, value in settings.items() if value is not None}),
        rescore=not options["no_rescore"],
        punct=options["punct"] or not options["no_punct"],
        itn=not options["no_itn"],
        threads=options["threads"],
    )
    return Recognition(transcriber, hotwords, slots, options["mix_channels"], options["redact"])
