"""Numbers written in digits, spelled as an English speaker reads them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
TENS = {20: "twenty", 30: "thirty", 40: "forty", 50: "fifty", 60: "sixty", 70: "seventy", 80: "eighty", 90: "ninety"}
SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_IRREGULAR_ORDINALS = {
    **{"one": "first", "two": "second", "three": "third", "five": "fifth"},
    **{"eight": "eighth", "nine": "ninth", "twelve": "twelfth"},
}
_CURRENCIES = {
    "$": ("dollar", "cent", "cents"),
    "€": ("euro", "cent", "cents"),
    "£": ("pound", "penny", "pence"),
}
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_NUMBER = r"(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
_YEAR = r"(?:1[1-9]|20)\d\d"


@lru_cache(maxsize=4096)
def cardinal(value: int) -> str:
    for scale, name in SCALES.items():
        if value >= scale:
            count, rest = divmod(value, scale)
            return f"{cardinal(count)} {name} {cardinal(rest)}" if rest else f"{cardinal(count)} {name}"
    if value < 20:
        return SMALL[value]
    return f"{TENS[value - value % 10]} {SMALL[value % 10]}" if value % 10 else TENS[value]


def ordinal(value: int) -> str:
    *head, last = cardinal(value).split()
    regular = last[:-1] + "ieth" if last.endswith("y") else last + "th"
    return " ".join([*head, _IRREGULAR_ORDINALS.get(last, regular)])


def _by_digit(written: str) -> str:
    return " ".join(SMALL[int(digit)] for digit in written if digit.isdigit())


def _number(written: str) -> str:
    whole, _, fraction = written.replace(",", "").partition(".")
    is_code = not whole or len(whole) > 15 or (len(whole) > 1 and whole[0] == "0")
    words = _by_digit(whole) if is_code else cardinal(int(whole))
    return f"{words} point {_by_digit(fraction)}" if fraction else words


def _pair(first: int, second: int) -> str:
    """Years and clock times are read as two numbers: nineteen oh five, ten thirty."""
    return f"{cardinal(first)} {'oh ' if second < 10 else ''}{cardinal(second)}"


def _year(written: str) -> str:
    century, year = divmod(int(written), 100)
    if century == 20 and year < 10:
        return cardinal(int(written))
    return _pair(century, year) if year else f"{cardinal(century)} hundred"


def _decade(match: re.Match[str]) -> str:
    digits = match[0].rstrip("'s")
    words = _year(digits) if len(digits) == 4 else cardinal(int(digits))
    return words[:-1] + "ies" if words.endswith("y") else words + "s"


def _clock(match: re.Match[str]) -> str:
    hour, minute = int(match["hour"]), int(match["minute"])
    if minute:
        return _pair(hour, minute)
    return cardinal(hour) + ("" if match["meridiem"] else " o'clock")


def _counted(value: int, one: str, many: str) -> str:
    return f"{cardinal(value)} {one if value == 1 else many}"


def _money(match: re.Match[str]) -> str:
    unit, cent, cents = _CURRENCIES[match["currency"]]
    whole, _, fraction = match["amount"].replace(",", "").partition(".")
    scale = (match["scale"] or "").strip()
    if scale or len(fraction) not in (0, 2) or len(whole) > 15:
        return f"{_number(match['amount'])} {_SHORT_SCALES.get(scale, scale)} {unit}s"
    large, small = int(whole or 0), int(fraction or 0)
    parts = [_counted(large, unit, unit + "s")] if large or not small else []
    return " and ".join(parts + ([_counted(small, cent, cents)] if small else []))


def _fraction(match: re.Match[str]) -> str:
    above, below = map(int, match[0].split("/"))
    if above >= below:
        return f"{cardinal(above)} {cardinal(below)}"
    name = {2: "half", 4: "quarter"}.get(below, ordinal(below))
    return _counted(above, name, name + "s")


def _date(match: re.Match[str]) -> str:
    year, month, day = match[0].split("-")
    return f"{MONTHS[int(month) - 1]} {ordinal(int(day))} {_year(year)}"


# The first rule that matches at a place is the one used.
_RULES: dict[str, tuple[str, Callable[[re.Match[str]], str]]] = {
    "money": (
        rf"(?P<currency>[$€£]) ?(?P<amount>{_NUMBER})(?P<scale>(?: (?:thousand|[mb]illion|trillion)|bn|[kmb])\b)?",
        _money,
    ),
    "date": (rf"{_YEAR}-(?:1[0-2]|0[1-9])-(?:3[01]|[12]\d|0[1-9])(?!\d)", _date),
    "phone": (
        r"(?:(?:1[-. ])?(?:\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}|\d{3}-(?!\d{2}00)\d{4}|\d{7,})(?!\d|\.\d)",
        lambda match: _by_digit(match[0]),
    ),
    "clock": (r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?!\d)(?=(?P<meridiem> ?[ap] ?m\b)?)", _clock),
    "ordinal": (r"\d{1,6}(?:st|nd|rd|th)\b", lambda match: ordinal(int(match[0][:-2]))),
    "decade": (r"(?:1\d|20)?\d0'?s\b", _decade),
    "year": (rf"{_YEAR}(?![\d%]|[.,]\d)", lambda match: _year(match[0])),
    "fraction": (r"(?<!/)[1-9]\d?/[1-9](?![\d/])", _fraction),
    "range": (r"(?<=[\d%])[-–~](?=[$€£]?\d)", lambda match: "to"),
    "minus": (r"(?<![^\s(])-(?=[$€£]?\d)", lambda match: "minus"),
    "number": (_NUMBER, lambda match: _number(match[0])),
    "symbol": ("[%&°]", lambda match: {"%": "percent", "&": "and", "°": "degrees"}[match[0]]),
}
_SPAN = re.compile(
    r"(?=[-–~\d$€£%&°(.])(?:" + "|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _RULES.items()) + ")",
    re.ASCII,
)


def spell_numbers(text: str) -> str:
    """Spell out every number in lower-case `text`. Spaces may be added around it."""
    return _SPAN.sub(lambda match: f" {_RULES[str(match.lastgroup)][1](match)} ", text)
