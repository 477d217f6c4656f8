import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.text.builders import said, words_of
from voxlane.text.en import numerals as english
from voxlane.text.en import spelling as english_spelling
from voxlane.text.formats import FORMATS, render
from voxlane.text.spoken import spoken
from voxlane.text.writer import Writer
from voxlane.text.zh import numerals as chinese
from voxlane.text.zh import spelling as chinese_spelling
from voxlane.transcript import Segment, Transcript, Word

COMMON = {
    "zh": [*"你好吗我的了是一二三八十百万点零幺两米元分之月号到京", "四点", "二米的", "a"],
    "en": re.findall(r"\S+", "i you how are the a one two oh twenty hundred million point and to dollars first may m"),
}
LANGUAGES = st.sampled_from(list(COMMON))


@cache
def writer(language, **options):
    return Writer(language, **options)


@st.composite
def transcripts(draw):
    """Any words at all, mixed with ones that the rules look for, on two channels that may talk over each other."""
    language = draw(LANGUAGES)
    texts = st.sampled_from(COMMON[language]) | st.text(min_size=1, max_size=6)
    segments = []
    for channel in range(draw(st.integers(1, 2))):
        time = 0.0
        for sentence in draw(st.lists(st.lists(texts, min_size=1, max_size=12), max_size=4)):
            time += draw(st.sampled_from([0, 0.4, 1, 3]))
            words = [Word(text, time + n / 4, time + (n + 1) / 4, 0.5) for n, text in enumerate(sentence)]
            segments.append(Segment.of(channel, words))
            time = words[-1].end
    return Transcript.of(segments, language=language, duration=60)


@given(transcripts())
def test_removing_the_marks_gives_the_words_back_with_their_times(heard):
    written = writer(heard.language, itn=False).write(heard)
    for before, after in zip(heard.segments, written.segments, strict=True):
        for old, new in zip(before.words, after.words, strict=True):
            assert new.word[: len(old.word)].lower() == old.word.lower()
            assert new.word[len(old.word) :] in ("", *",.?，。？")
            assert replace(new, word=old.word) == old


@given(transcripts(), st.booleans())
def test_times_still_rise_and_come_from_the_spoken_words(heard, redact):
    written = writer(heard.language).write(heard, redact=redact)
    assert [segment.start for segment in written.segments] == sorted(segment.start for segment in written.segments)
    for channel in (0, 1):
        old, new = words_of(heard, channel), words_of(written, channel)
        assert all(word.start < word.end <= following.start for word, following in pairwise(new))
        assert {word.start for word in new} <= {word.start for word in old}
        assert {word.end for word in new} <= {word.end for word in old}
        assert all(any(w.start <= word.start and word.end <= w.end for w in new) for word in old)


@given(st.integers(0, 10**13))
def test_every_spelled_number_is_read_back(number):
    assert chinese.value(chinese_spelling.cardinal(number)) == number
    assert english.value(english_spelling.cardinal(number)) == number


@given(LANGUAGES, st.text("0123456789", min_size=7, max_size=19), st.data())
def test_no_digit_of_a_dictated_number_survives_in_any_format(language, number, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(number) - 1), max_size=4)))
    groups = [spoken(" ".join(number[a:b]), language) for a, b in pairwise([0, *cuts, len(number)])]
    lead, listener = ("我的号码是", "嗯") if language == "zh" else ("my cell is ", "okay")
    turns = [turn for group in groups for turn in (group, listener)]
    heard = said(language, lead + turns[0], *turns[1:], pause=data.draw(st.sampled_from([0.1, 1, 30])))
    written = writer(language).write(heard, redact=True)
    left = re.sub(r"\[[A-Z]+\]", "", written.text).lower()
    assert set(spoken(left, language)) <= set(lead + listener)
    numeral = rf"\b{english.DIGIT}|{chinese.DIGIT}"
    assert not any(re.search(numeral, render(written, name).lower()) for name in FORMATS)


def test_a_masked_hotword_leaves_no_trace_in_hits_or_warnings(writers):
    heard = said("zh", "{货拉拉}的车牌是{京A12345}电话{13800138000}")
    heard = replace(heard, warnings=("hotword '13800138000' was heard with low confidence",))
    written = writers["zh"].write(heard, redact=True)
    assert [hit.phrase for hit in written.hotwords] == ["货拉拉"]
    assert written.warnings == ("hotword '[PHONE]' was heard with low confidence",)
    assert not re.search("12345|138", written.to_json())


def test_groups_read_back_and_answers_to_a_question_are_masked_too():
    heard = said("zh", "幺三八零零幺三八零零零", "八零零零对吧", "没错", "银行卡尾号是多少", "四五", "嗯", "六七")
    written = writer("zh", punct=False).write(heard, redact=True)
    assert written.text == "[PHONE] [PHONE]对吧没错银行卡尾号是多少[CARD]嗯[CARD]"


def test_a_rewritten_number_keeps_the_times_of_its_words(writers):
    heard = said("en", "call four one five | five five five | zero one three two", pause=0.5)
    old = words_of(heard)
    number = words_of(writers["en"].write(heard))[1]
    assert (number.word, number.start, number.end) == ("415-555-0132.", old[1].start, old[-1].end)


def test_a_chinese_call_reads_as_it_would_be_written(writers):
    heard = said("zh", "你好|请问有四点二米的车吗", "有的|运费是三百五十元", pause=0.5)
    assert render(writers["zh"].write(heard), "text") == (
        "说话人1：你好，请问有4.2米的车吗？\n说话人2：有的，运费是350元。\n"
    )


def test_english_gets_capitals_but_a_hotword_keeps_its_spelling(writers):
    heard = said("en", "{iPhone} cases are what i think i'll ship on monday", "can you send me the {eBay} order")
    assert [segment.text for segment in writers["en"].write(heard).segments] == [
        "iPhone cases are what I think I'll ship on Monday.",
        "Can you send me the eBay order?",
    ]


def test_a_sentence_goes_on_across_segments(writers):
    written = writers["en"].write(said("en", "i would like to | book a truck for the | end of the week", pause=0.5))
    assert [segment.text for segment in written.segments] == [
        "I would like to",
        "book a truck for the",
        "end of the week.",
    ]


def test_a_change_of_speaker_ends_a_sentence_that_the_words_alone_would_not(writers):
    alone = writers["en"].write(said("en", "we can deliver it in the morning"))
    answered = writers["en"].write(said("en", "we can deliver it", "great when would that be", "tomorrow morning"))
    assert alone.text == "We can deliver it in the morning."
    assert [segment.text for segment in answered.segments[::2]] == ["We can deliver it.", "Tomorrow morning."]


def test_with_everything_off_the_transcript_is_untouched():
    heard = said("en", "call four one five five five five zero one three two")
    assert Writer("en", punct=False, itn=False).write(heard) is heard


def test_threads_can_share_a_writer(writers):
    calls = [said("zh", "你好请问" * size + "运费是三百元吗") for size in range(1, 17)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(writers["zh"].write, calls)) == [writers["zh"].write(call) for call in calls]
