"""A transcript as a file: plain text, JSON, SRT or WebVTT."""

from __future__ import annotations

import html

from voxlane.errors import InputError
from voxlane.text.dialogue import is_dialogue, speaker, speaker_prefix, turns
from voxlane.text.subtitles import Cue, cues
from voxlane.transcript import Transcript

FORMATS = {"text": ".txt", "json": ".json", "srt": ".srt", "vtt": ".vtt"}

# SRT has no escapes, yet players obey <b>, {\an8} and \N in it. Look-alikes keep a user's hotword from being markup.
_INERT = str.maketrans("<>{}\\", "‹›❴❵⧵")


def render(transcript: Transcript, format: str) -> str:
    """The file's content, which ends in a newline."""
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose one of {', '.join(FORMATS)}")
    if format == "json":
        return transcript.to_json() + "\n"
    return {"text": _text, "srt": _srt, "vtt": _vtt}[format](transcript) + "\n"


def _text(transcript: Transcript) -> str:
    if not is_dialogue(transcript):
        return transcript.text
    return "\n".join(
        speaker_prefix(turn.channel, transcript.language) + " ".join(turn.text.splitlines())
        for turn in turns(transcript)
    )


def _srt(transcript: Transcript) -> str:
    return "\n".join(
        f"{number}\n{_times(cue, ',')}\n" + "\n".join(cue.lines).translate(_INERT) + "\n"
        for number, cue in enumerate(cues(transcript, name_speakers=True), 1)
    )


def _vtt(transcript: Transcript) -> str:
    has_voices = is_dialogue(transcript)
    blocks = ["WEBVTT\n"]
    for cue in cues(transcript, name_speakers=False):
        voice = f"<v {speaker(cue.channel, transcript.language)}>" if has_voices else ""
        blocks.append(f"{_times(cue, '.')}\n{voice}" + html.escape("\n".join(cue.lines), quote=False) + "\n")
    return "\n".join(blocks)


def _times(cue: Cue, point: str) -> str:
    def stamp(seconds: float) -> str:
        whole, milliseconds = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"

    return f"{stamp(cue.start)} --> {stamp(cue.end)}"
