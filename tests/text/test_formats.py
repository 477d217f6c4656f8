import json
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.builders import said
from voxlane.errors import InputError
from voxlane.text.formats import FORMATS, render
from voxlane.text.subtitles import cues
from voxlane.transcript import Segment, Transcript, Word

CALL = said("en", "Hello. | Can I help?", "Yes, please.", pause=2)


def test_a_call_is_a_dialogue_and_one_speaker_is_plain_text():
    assert render(CALL, "text") == "Speaker 1: Hello. Can I help?\nSpeaker 2: Yes, please.\n"
    assert render(said("zh", "你<好，>|再<见。>"), "text") == "你好，再见。\n"


def test_an_interjection_does_not_split_the_sentence_it_falls_in():
    call = said("en", "I need a truck", "Yes.", "for tomorrow.", "Fine.", pause=0.2)
    assert render(call, "text") == "Speaker 1: I need a truck for tomorrow.\nSpeaker 2: Yes. Fine.\n"


def test_srt_numbers_its_cues_and_names_the_speakers():
    assert render(CALL, "srt") == (
        "1\n00:00:00,000 --> 00:00:01,000\nSpeaker 1: Hello.\n\n"
        "2\n00:00:02,250 --> 00:00:03,250\nSpeaker 1: Can I help?\n\n"
        "3\n00:00:05,000 --> 00:00:06,000\nSpeaker 2: Yes, please.\n\n"
    )


def test_vtt_marks_speakers_as_voices():
    assert render(CALL, "vtt").startswith("WEBVTT\n\n00:00:00.000 --> 00:00:01.000\n<v Speaker 1>Hello.\n\n")


def test_times_round_into_hours():
    late = Transcript.of([Segment.of(0, [Word("Hi", 3599.9996, 3601.5, 1)])], language="en", duration=3602)
    assert "01:00:00,000 --> 01:00:01,500" in render(late, "srt")


def test_a_long_sentence_is_cut_at_its_commas():
    text = "When the driver reaches the warehouse on the north side, he should call the office and ask for the manager."
    assert [cue.lines for cue in cues(said("en", text), name_speakers=False)] == [
        ("When the driver reaches the", "warehouse on the north side,"),
        ("he should call the office", "and ask for the manager."),
    ]


@given(
    st.sampled_from([("en", "abc,.", 42), ("zh", "你好，。", 16)]).flatmap(
        lambda case: st.tuples(st.just(case), st.lists(st.text(case[1], min_size=1, max_size=8), max_size=80))
    )
)
def test_cues_are_short_in_order_and_hold_every_word(example):
    (language, _, limit), words = example
    transcript = said(language, "".join(f"<{word}>" for word in words), "<ok>")
    shown = [cue for cue in cues(transcript, name_speakers=False) if cue.channel == 0]
    assert "".join(line for cue in shown for line in cue.lines).replace(" ", "") == "".join(words)
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= limit for cue in shown)
    assert all(0 < cue.end - cue.start <= 7 for cue in shown)
    assert all(cue.end <= following.start for cue, following in pairwise(shown))


@pytest.mark.parametrize("name", ["srt", "vtt"])
def test_a_hotword_cannot_become_markup_or_a_cue(name):
    word = Word("<b>A&B</b>\n\n2 --> {\\an8}", 0, 1, 1)
    subtitles = render(Transcript.of([Segment.of(0, [word])], language="en", duration=1), name)
    assert subtitles.count("-->") == 1
    assert not re.search("<b|A&B" if name == "vtt" else r"<b|\{|\\", subtitles)


@pytest.mark.parametrize("name", FORMATS)
def test_silence_renders_in_every_format(name):
    rendered = render(Transcript.of([], language="zh", duration=1), name)
    assert rendered.endswith("\n")
    assert "-->" not in rendered


def test_json_is_one_line():
    [line] = render(CALL, "json").splitlines()
    assert json.loads(line)["segments"][2]["channel"] == 1


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match="text, json, srt, vtt"):
        render(CALL, "docx")
