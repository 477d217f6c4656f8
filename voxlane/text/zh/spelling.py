"""Numbers written in digits, spelled as a Mandarin speaker reads them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

DIGITS = "零一二三四五六七八九"
_BY_DIGIT = str.maketrans("0123456789", DIGITS)
_PHONE = str.maketrans("0123456789", "零幺" + DIGITS[2:], "- ")
_PLACES = ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十"))
_CURRENCIES = {"¥": "元", "$": "美元", "€": "欧元", "£": "英镑"}
_UNITS = {"km": "公里", "kg": "公斤", "cm": "厘米", "mm": "毫米", "ml": "毫升", "m": "米", "°c": "摄氏度", "°": "度"}
# A lone 2 is 两 when it counts something, and 二 when it names a place in a series (2楼, 2号, 2月).
_COUNTED = re.compile(
    "[个位人名天周次件台辆张条只间家块元角毛米吨斤里点岁倍种部本份箱晚趟站百千万亿]|小时|分钟|公[里斤]|年(?!级)"
)
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_CLOCK = r"(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-5]\d)?(?!\d)"
_DASH = r" ?[-~–—〜]{1,2} ?"


@lru_cache(maxsize=4096)
def cardinal(value: int) -> str:
    """10012 is 一万零一十二, and 12 is 十二."""
    words = _places(value)
    if words.startswith("一十"):
        return words[1:]
    return "两" + words[1:] if words[:2] in ("二千", "二万", "二亿") else words


def _places(value: int) -> str:
    for place, name in _PLACES:
        if value >= place:
            count, rest = divmod(value, place)
            gap = "零" if 0 < rest < place // 10 else ""
            return _places(count) + name + gap + (_places(rest) if rest else "")
    return DIGITS[value]


def _number(written: str) -> str:
    whole, _, fraction = written.replace(",", "").partition(".")
    is_code = len(whole) > 16 or (len(whole) > 1 and whole[0] == "0")
    words = whole.translate(_BY_DIGIT) if is_code else cardinal(int(whole))
    return f"{words}点{fraction.translate(_BY_DIGIT)}" if fraction else words


def _clock(written: str) -> str:
    hour, minute, second = (*map(int, written.split(":")), 0)[:3]
    words = ("两" if hour == 2 else cardinal(hour)) + "点"
    if minute or second:
        words += ("零" if 0 < minute < 10 else "") + cardinal(minute) + "分"
    return words + (cardinal(second) + "秒" if second else "")


def _date(match: re.Match[str]) -> str:
    year, month, day = re.split("[-/.]", match[0])
    return f"{year.translate(_BY_DIGIT)}年{cardinal(int(month))}月{cardinal(int(day))}日"


def _quantity(match: re.Match[str]) -> str:
    low, high = match["low"], match["high"]
    is_ordinal = match.string[match.start() - 1 : match.start()] == "第"
    counts = match["currency"] or match["unit"] or _COUNTED.match(match.string, match.end())
    numbers = ["两" if part == "2" and counts and not is_ordinal else _number(part) for part in (low, high) if part]
    if match["percent"]:
        numbers = ["百分之" + number for number in numbers]
    scale = match["scale"] or ""
    return "到".join(numbers) + scale + _CURRENCIES.get(match["currency"], "") + _UNITS.get(match["unit"], "")


# The first rule that matches at a place is the one used.
_RULES: dict[str, tuple[str, Callable[[re.Match[str]], str]]] = {
    "date": (r"[12]\d{3}[-/.](?:1[0-2]|0?[1-9])[-/.](?:3[01]|[12]\d|0?[1-9])(?!\d)", _date),
    "clock": (
        rf"{_CLOCK}(?:{_DASH}{_CLOCK})?",
        lambda match: "到".join(map(_clock, re.split(_DASH, match[0]))),
    ),
    "years": (
        rf"(?:1\d|20)\d\d(?:{_DASH}(?:1\d|20)\d\d)?(?= ?年)",
        lambda match: re.sub(_DASH, "到", match[0]).translate(_BY_DIGIT),
    ),
    "phone": (
        r"(?:1\d\d[- ]\d{4}[- ]\d{4}|[48]00-\d{3,4}-\d{3,4}|0\d{2,3}-\d{7,8}|\d{7,})(?![\d元块人米吨个]|\.\d)",
        lambda match: match[0].translate(_PHONE),
    ),
    "code": (r"(?<=[a-z])\d{3,}", lambda match: match[0].translate(_BY_DIGIT)),
    "fraction": (
        r"(?<!/)(?P<above>[1-9]\d?)/(?P<below>[1-9]\d{0,2})(?![\d/])",
        lambda match: f"{_number(match['below'])}分之{_number(match['above'])}",
    ),
    "minus": (r"(?<![\da-z%)])-(?=\d+(?:\.\d+)?(?:°|度|%|摄氏))", lambda match: "负"),
    "quantity": (
        rf"(?P<currency>[¥$€£])?(?P<low>{_NUMBER})(?:%?{_DASH}(?P<high>{_NUMBER}))?"
        rf"(?:(?P<percent> ?%)|(?P<unit>{'|'.join(_UNITS)})(?![a-z]))?(?(currency)(?P<scale>[万亿])?)",
        _quantity,
    ),
}
_SPAN = re.compile(
    r"(?=[-\d¥$€£])(?:" + "|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _RULES.items()) + ")", re.ASCII
)


def spell_numbers(text: str) -> str:
    """Spell out every number in lower-case `text`, and leave the rest as it is."""
    return _SPAN.sub(lambda match: _RULES[str(match.lastgroup)][1](match), text)
