import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxlane.errors import InputError
from voxlane.text.spoken import clauses, spoken

CHINESE = {
    "一辆4.2米的车": "一辆四点二米的车",
    "电话１３８００１３８０００。": "电话幺三八零零幺三八零零零",
    "010-59056235": "零幺零五九零五六二三五",
    "人均50-100元": "人均五十到一百元",
    "涨了3.5%": "涨了百分之三点五",
    "2018年2月15日": "二零一八年二月十五日",
    "2018-02-15": "二零一八年二月十五日",
    "11:30-21:05": "十一点三十分到二十一点零五分",
    "2个人在2楼，第2天": "两个人在二楼第二天",
    "10012，2000，110，100010": "一万零一十二两千一百一十十万零一十",
    "¥1,200": "一千二百元",
    "-5℃": "负五摄氏度",
    "1/3": "三分之一",
    "用 ＡＰＰ Store 下单": "用app store下单",
}
ENGLISH = {
    "It's $4.50, isn’t it?": "it's four dollars and fifty cents isn't it",
    "$1.2 billion": "one point two billion dollars",
    "up 3.5% year-on-year": "up three point five percent year on year",
    "the 21st of May, 2019": "the twenty first of may twenty nineteen",
    "in 1905, 2005 and the 1990s": "in nineteen oh five two thousand five and the nineteen nineties",
    "at 9:05 or 10:00 a.m.": "at nine oh five or ten a m",
    "5-10 days": "five to ten days",
    "(415) 555-0132": "four one five five five five zero one three two",
    "12,345 'units'": "twelve thousand three hundred forty five units",
    "Mr. Li of AT&T, Q3": "mister li of at and t q three",
}


@pytest.mark.parametrize(("written", "said"), CHINESE.items())
def test_chinese_is_spelled_as_it_is_read(written, said):
    assert spoken(written, "zh") == said


@pytest.mark.parametrize(("written", "said"), ENGLISH.items())
def test_english_is_spelled_as_it_is_read(written, said):
    assert spoken(written, "en") == said


def test_clauses_end_at_marks_but_not_inside_numbers_or_abbreviations():
    assert clauses("好的，4.2米。\n走吧", "zh") == ["好的", "四点二米", "走吧"]
    assert clauses("Well, Dr. Wu paid 1,000. OK?", "en") == ["well", "doctor wu paid one thousand", "ok"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789０９ .,:-/%$¥'amstAÉ年米点，"), st.sampled_from(["zh", "en"]))
def test_spoken_form_has_no_digits_and_is_a_fixed_point(text, language):
    said = spoken(text, language)
    assert not any(character.isdigit() for character in said)
    assert spoken(said, language) == said


@pytest.mark.parametrize("language", ["zh", "en"])
def test_a_very_long_run_of_digits_is_read_digit_by_digit(language):
    assert spoken("7" * 5000 + ".5", language).count("七" if language == "zh" else "seven") == 5000


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="zh, en"):
        spoken("bonjour", "fr")
