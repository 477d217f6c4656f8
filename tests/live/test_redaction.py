import re

import pytest

from tests.live.streams import pcm16
from tests.sounds import mandarin
from tests.text.builders import said
from voxlane import Segment, Transcriber
from voxlane.text import sensitive
from voxlane.text.writer import Writer

DIGITS = re.compile(r"\d|[零幺一二三四五六七八九]|\b(?:oh|one|two|three|four|five|six|seven|eight|nine|double)\b", re.I)


def shown(language, *turns):
    """Every partial that each utterance could give, word by word, and its final."""
    writer, earlier, partials, finals = Writer(language), [], [], []
    for segment in said(language, *turns).segments:
        for count in range(1, len(segment.words) + 1):
            partials.append(writer.mask_partial(Segment.of(segment.channel, segment.words[:count]), earlier))
        finals.append(writer.write_next(segment, (), earlier, True)[0].text)
        earlier.append(segment)
    return partials, finals


@pytest.mark.parametrize(
    ("language", "turns"),
    [
        ("zh", ["请打幺三八零零幺三八零零零找我"]),
        ("zh", ["你记好|幺三八|嗯二四六八|五七九零谢谢"]),
        ("zh", ["幺三八", "幺三八对", "二四六八", "好的", "五七九零"]),
        ("zh", ["卡号后面是", "六二二五"]),
        ("zh", ["是京 a 三四五六七那辆"]),
        ("en", ["it is four one five uh double five oh one two three four thanks"]),
        ("en", ["four one one one", "okay", "two two two two | three four | five six seven eight nine nine"]),
        ("en", ["what are the last four digits", "nine eight seven six i think"]),
    ],
)
def test_no_digit_of_a_number_shows_at_any_point(language, turns):
    partials, finals = shown(language, *turns)
    assert [text for text in (*partials, *finals) if DIGITS.search(text.replace("last four", ""))] == []
    assert all(finals) and "[" in finals[-1]


def test_half_a_word_does_not_unmask_the_digit_before_it():
    assert shown("en", "call five fi")[0][-1] == "call [NUMBER] fi"


def test_the_letters_of_a_plate_are_masked_before_its_digits_come():
    assert shown("zh", "车是京 a")[0][-1] == "车是[PLATE]"
    assert shown("en", "the plate is k l")[0][-1] == "the plate is [PLATE]"


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        ("zh", "我们一起去要三百五十块", "350"),
        ("zh", "总共二十五", "25"),
        ("en", "see you at ten thirty", "10:30"),
        ("en", "i was born in nineteen eighty five", "1985"),
        ("en", "i would like two", "two"),
    ],
)
def test_a_final_gives_back_the_ordinary_numbers_that_its_partials_hid(language, text, kept):
    partials, (final,) = shown(language, text)
    assert any("[NUMBER]" in partial for partial in partials) and kept in final and "[" not in final


def test_a_stream_masks_its_partials_finals_hits_and_warnings(spoken_transcriber, monkeypatch):
    # The tiny model's one sentence has no number in it, so some of its words stand in for digits.
    patterns = sensitive._Patterns()
    patterns.digits = re.compile("[拉又快好]+")
    monkeypatch.setattr(sensitive, "_patterns", lambda: patterns)
    monkeypatch.setattr(sensitive, "_digits", lambda words: "5" * 4 * len(words) * bool(patterns.digits.match(words)))
    stream = Transcriber(spoken_transcriber.model).live(redact=True, hotwords=["又快又好", "北京", "又快又好☃"])
    *partials, final = stream.run([pcm16(mandarin())])
    assert len(partials) > 3 and not patterns.digits.search(repr([partials, final, stream.warnings]))
    assert [hit.phrase for hit in final.hotwords] == ["北京"]
