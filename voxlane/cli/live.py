"""`voxlane live`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from voxlane.cli.console import print_message, print_result
from voxlane.cli.recognition import read_lists, recognition, recognition_options
from voxlane.errors import AudioError, InputError
from voxlane.live.events import Event, Final, to_message

if TYPE_CHECKING:
    from voxlane.live.pcm import Encoding, PcmFormat
    from voxlane.live.remote import RemoteStream
    from voxlane.live.stream import LiveStream

STDIN = "-"
LOCAL_ONLY = ("punct", "vad_threshold", "vad_pad_before", "vad_pad_after", "threads")
SHOWN_CHARACTERS = 34  # of a partial on a terminal: even Chinese ones fit a line


@click.command()
@click.argument("audio", default=STDIN)
@recognition_options
@click.option("--url", help="Stream to this server. --model and --lm then name its model and language model.")
@click.option("--api-key", envvar="VOXLANE_API_KEY", show_envvar=True, metavar="KEY")
@click.option("--hotword-list", "hotword_lists", multiple=True, metavar="NAME", help="One of the business's lists.")
@click.option("--encoding", type=click.Choice(["pcm16", "mulaw", "alaw"]), help="Of raw audio. [default: pcm16]")
@click.option("--sample-rate", type=int, metavar="HZ", help="Says that the audio is raw, with no header.")
@click.option("--channels", type=int, metavar="N", help="Of raw audio. [default: 1]")
@click.option("--chunk-seconds", type=float, metavar="SECONDS", help="How often partials come. [default: 0.64]")
@click.option("--no-partials", is_flag=True, help="Finals only, which spares a model such as en much work.")
@click.option("--realtime", is_flag=True, help="Send the audio no faster than it was spoken.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
def live(
    audio: str,
    encoding: Encoding | None,
    sample_rate: int | None,
    channels: int | None,
    realtime: bool,
    form: str,
    **options: Any,
) -> None:
    """Recognise a file, or standard input, as it arrives.

    Text prints a line for each final, and shows partials on a terminal. JSON prints every partial and final.
    """
    from voxlane.live.feeds import in_steps, open_feed
    from voxlane.live.pcm import PcmFormat

    if not (options["model"] or options["url"]):
        raise InputError("give --model to recognise here, or --url to use a server")
    if sample_rate is None and (encoding or channels is not None):
        raise InputError("raw audio needs --sample-rate; a container states its own format")
    raw = None
    if sample_rate is not None:
        raw = PcmFormat(encoding or "pcm16", sample_rate, 1 if channels is None else channels)
    with ExitStack() as resources:
        file = resources.enter_context(_open(audio))
        name = "stdin" if audio == STDIN else audio
        feed = resources.enter_context(open_feed(file, name, raw, mix_channels=options["mix_channels"]))
        stream = resources.enter_context(_remote(feed.pcm, options)) if options["url"] else _local(feed.pcm, options)
        for warning in stream.warnings:
            print_message(f"Warning: {warning}")
        by_channel = feed.pcm.channels > 1 and not options["mix_channels"]
        _print(stream.run(in_steps(feed, paced=realtime)), form, stream.language, by_channel)
        for warning in feed.warnings:
            print_message(f"Warning: {name}: {warning}")


# Unlike the other commands, this one can do without a model.
next(option for option in live.params if option.name == "model").required = False


@contextmanager
def _open(audio: str) -> Iterator[IO[bytes]]:
    """Unbuffered: a thread that is still waiting on a buffered pipe would keep the process from ending."""
    if audio == STDIN:
        yield getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        return
    try:
        file = Path(audio).open("rb", buffering=0)  # noqa: SIM115
    except OSError as error:
        raise AudioError(f"{audio}: {error.strerror}") from error
    with file:
        yield file


def _start(pcm: PcmFormat, options: dict[str, Any]) -> dict[str, Any]:
    chunk = {} if options["chunk_seconds"] is None else {"chunk_seconds": options["chunk_seconds"]}
    return asdict(pcm) | chunk | {"partials": not options["no_partials"]}


def _local(pcm: PcmFormat, options: dict[str, Any]) -> LiveStream:
    if options["hotword_lists"]:
        raise InputError("--hotword-list names a list on a server: give --url, or a file as --hotwords")
    setup = recognition(options)
    chosen: dict[str, Any] = {"hotwords": setup.hotwords, "slots": setup.slots, "mix_channels": setup.mix_channels}
    return setup.transcriber.live(**_start(pcm, options) | chosen, redact=setup.redact)


@contextmanager
def _remote(pcm: PcmFormat, options: dict[str, Any]) -> Iterator[RemoteStream]:
    """What is not given on the command line is left to the business's defaults."""
    from voxlane.client import Client

    if local := [name for name in LOCAL_ONLY if options[name] is not None]:
        raise InputError(f"--{local[0].replace('_', '-')} cannot be used with --url")
    if not options["api_key"]:
        raise InputError("--url needs --api-key, or VOXLANE_API_KEY")
    fields = _start(pcm, options)
    fields["hotwords"], fields["slots"] = read_lists(options)
    fields |= {name: False for name in ("rescore", "punct", "itn") if options[f"no_{name}"]}
    fields |= {name: options[name] or None for name in ("model", "redact", "mix_channels", "hotword_lists")}
    fields |= {"min_pause_seconds": options["vad_min_pause"], "max_seconds": options["vad_max_speech"]}
    fields["lm"] = options["lm"] and str(options["lm"])
    if click.get_current_context().get_parameter_source("vad") != click.core.ParameterSource.DEFAULT:
        fields["vad"] = options["vad"]
    with Client(options["url"], options["api_key"]) as client, client.live(**fields) as stream:
        print_message(f"Job {stream.job_id}")
        yield stream


def _print(events: Iterable[Event], form: str, language: str, by_channel: bool) -> None:
    from voxlane.text.dialogue import speaker_prefix

    for event in events:
        if form == "json":
            print_result(json.dumps(to_message(event), ensure_ascii=False) + "\n")
            continue
        said = event.segment if isinstance(event, Final) else event
        label = speaker_prefix(said.channel, language) if by_channel else ""
        if sys.stderr.isatty():  # partials overwrite each other on one line
            partial = "" if isinstance(event, Final) else label + said.text[-SHOWN_CHARACTERS:]
            click.echo(f"\r\x1b[K{partial}", nl=False, err=True)
        if isinstance(event, Final):
            print_result(f"{label}{said.text}\n")
