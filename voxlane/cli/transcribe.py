"""`voxlane transcribe`."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from voxlane.cli.console import print_message, print_result, progress_bar, to_bytes
from voxlane.cli.recognition import PATH, recognition, recognition_options
from voxlane.errors import AudioError, InputError
from voxlane.text.formats import FORMATS, render
from voxlane.transcript import Transcript

STDIN = "-"


@click.command()
@click.argument("audio", nargs=-1, required=True)
@recognition_options
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="text", show_default=True)
@click.option("--output-dir", type=PATH, metavar="DIR", help="Write a file for each recording, instead of printing.")
def transcribe(audio: tuple[str, ...], form: str, output_dir: Path | None, **options: Any) -> None:
    """Transcribe files, folders, or - for standard input."""
    inputs = _expand(audio)
    if len(inputs) > 1 and form in ("srt", "vtt") and not output_dir:
        raise InputError(f"{form} holds one recording: give --output-dir for {len(inputs)}")
    targets = _targets(inputs, output_dir, FORMATS[form]) if output_dir else {}
    setup = recognition(options)
    failed = False
    bias = setup.transcriber.prepare(setup.hotwords, setup.slots)
    for warning in bias.warnings:
        print_message(f"Warning: {warning}")
    with progress_bar(len(inputs)) as bar:
        results = setup.transcriber.transcribe_many(
            (sys.stdin.buffer if name == STDIN else name for name, _ in inputs),
            hotwords=bias,
            mix_channels=setup.mix_channels,
            redact=setup.redact,
            progress=bar.update,
        )
        for (name, _), result in zip(inputs, results, strict=True):
            if isinstance(result, AudioError):
                print_message(f"Error: {result}")
                failed = True
                continue
            for warning in result.warnings:
                if warning not in bias.warnings:
                    print_message(f"Warning: {name}: {warning}")
            text = _render(name, result, form)
            if output_dir:
                _write(targets[name], text)
            else:
                print_result(f"==> {name} <==\n{text}" if form == "text" and len(inputs) > 1 else text)
    sys.exit(failed)


def _expand(arguments: tuple[str, ...]) -> list[tuple[str, Path]]:
    """Each recording, with the name that its result takes under --output-dir."""
    from voxlane.audio import known_suffix

    if arguments.count(STDIN) > 1:
        raise InputError("standard input can be read only once")
    inputs = []
    for argument in arguments:
        path = Path(argument)
        if argument == STDIN or not path.is_dir():
            inputs.append((argument, Path("stdin" if argument == STDIN else path.name)))
            continue
        files = [file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]
        visible = [file for file in files if not any(part.startswith(".") for part in file.parts)]
        found = [file for file in visible if known_suffix(file.name)]
        if others := sorted({file.suffix.lower() or "no suffix" for file in set(visible) - set(found)}):
            print_message(f"{argument}: passing over files that are not named as audio ({', '.join(others)})")
        # A folder with no recordings stays in the list, to be reported like any other bad input.
        inputs += [(str(path / file), file) for file in found] or [(argument, Path("folder"))]
    return inputs


def _targets(inputs: list[tuple[str, Path]], folder: Path, suffix: str) -> dict[str, Path]:
    """call.wav gives call.txt. Recordings that would share a result keep their suffix, and then their folders."""
    names = dict(inputs)
    paths = {name: Path(os.path.abspath(name)) for name in names}  # noqa: PTH100 (a link keeps its own name)
    root = os.path.commonpath([path.parent for path in paths.values()])
    stems = {name: short.parent / short.stem for name, short in names.items()}
    for longer in (names, {name: path.relative_to(root) for name, path in paths.items()}):
        uses = Counter(str(stem).casefold() for stem in stems.values())
        stems = {name: stem if uses[str(stem).casefold()] == 1 else longer[name] for name, stem in stems.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return {name: folder / f"{stem}{suffix}" for name, stem in stems.items()}


def _render(name: str, transcript: Transcript, form: str) -> str:
    return transcript.to_json(audio=name) + "\n" if form == "json" else render(transcript, form)


def _write(target: Path, text: str) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(to_bytes(text))
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from error
