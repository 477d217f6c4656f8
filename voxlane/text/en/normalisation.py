"""Spoken English numbers written in digits.

One to nine stay in words unless a unit follows. So does whatever has two readings: "two fifty" may be a time, a price
or 250, and becomes digits only when the words around it say which.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from voxlane.text.en.numerals import DIGIT, OH, ORDINALS, REPEAT, SCALE, TEEN, TEN, TWO_DIGITS, digits, value
from voxlane.text.en.spelling import MONTHS, SMALL, WEEKDAYS
from voxlane.text.rules import BREAK, DOUBT, STOP, Rewrite, followed_by, preceded_by, rule, scan

_WORD = f"(?:{DIGIT}|{TEEN}|{TEN}|{SCALE})"
_SINGLE = f"(?:(?:{REPEAT} )?(?:{DIGIT}|{OH}))"
_ORDINAL = f"(?:{'|'.join(ORDINALS)})\\b"
_FIRST = f"(?:{_WORD}|a(?= {SCALE})|{REPEAT}(?= {_SINGLE} {_SINGLE})|{OH}(?=(?: {_SINGLE}){{4}}))"
_NEXT = (
    f"(?:{DOUBT}? (?:{_WORD}|{REPEAT}(?= {_SINGLE})|{OH}|point(?={DOUBT}? (?:{_WORD}|{OH})))"
    f"|(?:(?<=hundred)|(?<=thousand)|(?<=illion)){DOUBT}? and(?={DOUBT}? {_WORD}))"
)
_NUMBER = f"(?>{_FIRST}{_NEXT}*)(?!['’])"
_HOUR = f"(?:{'|'.join(SMALL[1:13])})"
_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY = f"(?:{'|'.join(WEEKDAYS)}|today|tomorrow|tonight|yesterday)"
_SUFFIXES = {"percent": "%", "per cent": "%"}
_PREFIXES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}
_SIGNED = f"(?: (?P<unit>{'|'.join(_SUFFIXES | _PREFIXES)})\\b(?!'))?"
_MEASURES = (
    "cents?|pounds?|bucks|yuan|miles?|kilomet(?:er|re)s?|met(?:er|re)s?|feet|foot|inch(?:es)?|tons?|tonnes?|kilos?|"
    "kilograms?|grams?|milligrams?|gallons?|lit(?:er|re)s?|degrees?|basis points?|percentage points?"
)

_MEASURE = re.compile(f" (?:{_MEASURES})\\b")
_COUNTED = re.compile(
    f" (?:{_MEASURES}|percent|dollars?|euros?|(?:second|minute|hour|day|week|month|year|time)s|people|a|an|per|each)\\b"
)
_LABEL = re.compile(r"\b(?:dock|gate|bay|suite|extension|page|slide|chapter|route|highway|aisle|terminal) $")
_NAMES_A_CODE = re.compile(
    r"\b(?:number|code|pin|extension|room|suite|unit|flight|order|load|reference|zip|call|dial|ending in)"
    f"(?: is|'s)?{BREAK}? $"
)
_BEFORE_A_TIME = re.compile(r"\b(?:at|by|until|till|around|before|after|from|between) $")
_DAY_BEFORE = re.compile(f"\\b(?:{_DAY}|morning|afternoon|evening){BREAK}? (?:(?:at|by|around) )?$")
_DAY_AFTER = re.compile(
    f" (?:in the (?:morning|afternoon|evening)|at night|this (?:morn|afternoon|even)|(?:on )?{_DAY})"
)
_STREET = re.compile(r"(?: \w+){1,2} (?:street|avenue|road|drive|boulevard|lane)\b")
_BEFORE_A_YEAR = re.compile(f"\\b(?:in|since|by|until|year|fiscal|{_MONTH}|{_ORDINAL}){BREAK}? $")
_MONTH_BEFORE = re.compile(f"\\b(?!may|march){_MONTH} (?:the )?$")
_VERB_MONTH_BEFORE = re.compile(
    f"(?:^|[{BREAK}{STOP}] |\\b(?:on|by|until|from|since|of|is|was|for|before|after|due|{_DAY}) )"
    "(?:may|march) (?:the )?$"
)
_OF_MONTH = re.compile(f" of {_MONTH}\\b")
_PART_OF_A_NUMBER = re.compile(r"\b(?:point|half|quarter of|few|several|couple|couple of) $")
_FRACTION = re.compile(
    r" (?:halves|thirds|(?:four|fif|eigh|ten|hundred)ths|(?:twen|thir|for|fif|six|seven|eigh|nine)ties)\b"
)
_AT = re.compile(r"\bat $")

# A pause or comma here may be a hitch in one number, or may part two.
_IN_DOUBT = re.compile(
    f"(?:(?<=hundred)|(?<=thousand)|(?<=illion))[{BREAK}{STOP}](?=(?: and)? {_WORD})"
    f"|(?:(?<=hundred and)|(?<=thousand and)|(?<=illion and))[{BREAK}{STOP}](?= {_WORD})"
    f"|(?<= point){BREAK}(?= {DIGIT})|{BREAK}(?= point {DIGIT})|(?<=ty){BREAK}(?= {DIGIT})|{BREAK}(?= {SCALE})"
)
_RUN = re.compile(f"(?<![\\w'’-])(?:{_FIRST}{_NEXT}*|{_ORDINAL})")


def find_numbers(text: str) -> Iterator[Rewrite]:
    return scan(_IN_DOUBT.sub(DOUBT, text), _RUN, _RULES)


def _written(words: str) -> str | None:
    """A whole or decimal number in digits. A round number keeps its "million", as people write it."""
    if DOUBT in words or words.count("point") > 1:
        return None
    match = re.fullmatch(r"(.+?)(?: point (.+?))?( (?:m|b|tr)illion)?", words)
    if not match or ("illion" in match[1] and (match[2] or match[3])):
        return None if (number := value(words)) is None else f"{number:,}"
    number = 1 if match[1] == "a" else value(match[1])
    if number is None or (match[2] and not re.fullmatch(f"{TWO_DIGITS}|{_SINGLE}(?: {_SINGLE})*", match[2])):
        return None
    return f"{number:,}" + (f".{digits(match[2])}" if match[2] else "") + (match[3] or "")


def _signed(number: str, unit: str | None) -> str:
    if unit in _PREFIXES and re.search(r"\.\d$", number):
        number += "0"
    return _PREFIXES.get(unit or "", "") + number + _SUFFIXES.get(unit or "", "")


def _phone_layout(number: str) -> str:
    match = re.fullmatch(r"(?:(1)?([2-9]\d\d))?([2-9]\d\d)(\d{4})", number)
    return "-".join(filter(None, match.groups())) if match else number


@rule(f"{_SINGLE}(?:{BREAK}? {_SINGLE}){{4,15}}(?!{_NEXT})")
def _digits_across_pauses(match: re.Match[str]) -> str | None:
    """People pause between the groups of a phone or card number, so these alone are read across marks."""
    number = digits(match[0])
    is_code = len(number) in (7, 10, 11, 16) or preceded_by(match, _NAMES_A_CODE)
    is_list = all(len(group.split()) == 1 for group in match[0].split(BREAK)) and number in "0123456789"
    return _phone_layout(number) if is_code and not is_list else None


@rule(
    f"(?P<hour>{_HOUR})\\b(?: (?P<minute>{TWO_DIGITS}|{OH} {DIGIT}))?"
    f"(?: (?P<half>[ap]) ?m\\b|(?= o'clock)(?P<sharp>)|(?!{_NEXT}))"
)
def _clock(match: re.Match[str]) -> str | None:
    minute = digits(match["minute"] or "")
    time = f"{value(match['hour'])}:{minute}".rstrip(":")
    if minute >= "60":
        return None
    if match["half"] or match["sharp"] is not None:
        return f"{time} {match['half'].upper()}M" if match["half"] else time
    if not minute or followed_by(match, _COUNTED) or followed_by(match, _STREET):
        return None
    is_usual_time = minute in ("15", "30", "45") and preceded_by(match, _BEFORE_A_TIME)
    return time if is_usual_time or preceded_by(match, _DAY_BEFORE) or followed_by(match, _DAY_AFTER) else None


@rule(
    f"(?:{TEEN}|twenty) (?:{TWO_DIGITS}|{OH} {DIGIT})(?!{_NEXT})"
    f"|two thousand(?:(?: and)? (?:{TWO_DIGITS}|{DIGIT}))?(?!{_NEXT})"
)
def _year(match: re.Match[str]) -> str | None:
    year = value(match[0]) or int(digits(match[0]))
    is_likely = (1930 <= year <= 2029 and year != 2000) or (year >= 1300 and preceded_by(match, _BEFORE_A_YEAR))
    return str(year) if is_likely and not followed_by(match, _COUNTED) else None


@rule(f"(?P<tens>(?:{_NUMBER}(?: and)? )?)(?P<last>{_ORDINAL})")
def _ordinal(match: re.Match[str]) -> str | None:
    number = value(match["tens"] + ORDINALS[match["last"]])
    if number is None:
        return match[0] if match["tens"].strip() in ("", *SMALL[:10]) else None  # "one third"
    is_date = number <= 31 and (_after_month(match) or followed_by(match, _OF_MONTH))
    if not is_date and (number <= 10 or match["last"] == "second"):  # "a twenty second delay"
        return match[0]
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _after_month(match: re.Match[str]) -> bool:
    return preceded_by(match, _MONTH_BEFORE) or preceded_by(match, _VERB_MONTH_BEFORE)


@rule(
    f"(?P<whole>{_NUMBER}) (?P<unit>dollars?|euros?)(?: and)? (?P<cents>{TWO_DIGITS}|{DIGIT})"
    f"(?: cents?\\b|(?=[{BREAK}{STOP}]|$))"
)
def _money_with_cents(match: re.Match[str]) -> str | None:
    whole, cents = value(match["whole"]), value(match["cents"]) or 0
    if whole is None or preceded_by(match, _PART_OF_A_NUMBER) or ("cent" not in match[0] and " and " in match[0]):
        return None
    return _signed(f"{whole:,}.{cents:02}", match["unit"]) if cents >= 10 or "cent" in match[0] else None


@rule(f"(?P<low>{_NUMBER}) (?P<link>to|or|and) (?P<high>{_NUMBER})(?! {_ORDINAL}){_SIGNED}")
def _range(match: re.Match[str]) -> str | None:
    low, high = _written(match["low"]), _written(match["high"])
    if low is None or high is None or preceded_by(match, _PART_OF_A_NUMBER):
        return None
    shared_scale = re.search(f" {SCALE}$", match["high"])
    if shared_scale and shared_scale[0] not in match["low"] and not re.match("(?:one|a) ", match["high"]):
        return match[0]  # "two or three hundred" is not "2 or 300"
    is_rising = (value(match["low"]) or 0) < (value(match["high"]) or 10**15)
    if not is_rising:
        return match[0] if match["link"] == "to" and not match["unit"] and len(high) < 3 else None  # "ten to five"
    is_pronoun = match["low"] == "one" and match["link"] == "and"  # "that one and twenty more"
    if is_pronoun or not (match["unit"] or len(high) > 1 or followed_by(match, _MEASURE)):
        return None
    low_unit = match["unit"] if match["unit"] in _PREFIXES and match["link"] != "and" else None
    return f"{_signed(low, low_unit)} {match['link']} {_signed(high, match['unit'])}"


@rule(f"(?P<number>{_NUMBER}){_SIGNED}")
def _quantity(match: re.Match[str]) -> str | None:
    words = match["number"]
    number = _written(words)
    if number is None:
        return None
    has_unit = bool(match["unit"]) or followed_by(match, _MEASURE)
    is_phrase = re.fullmatch(f"a {SCALE}", words) or (words.startswith("one point") and preceded_by(match, _AT))
    if preceded_by(match, _PART_OF_A_NUMBER) or followed_by(match, _FRACTION) or (is_phrase and not has_unit):
        return match[0]
    if words == "one":  # mostly a pronoun, or as in "one foot in the door"
        return _signed(number, match["unit"]) if match["unit"] else match[0]
    is_wanted = len(number) > 1 or has_unit or preceded_by(match, _LABEL) or _after_month(match)
    return _signed(number, match["unit"]) if is_wanted else match[0]


@rule(_NUMBER)
def _code(match: re.Match[str]) -> str | None:
    """Digits read one by one, or in groups when the words before name a code or the digits make a phone number."""
    if re.search(f"point|and|illion|{DOUBT}", match[0]) or followed_by(match, _MEASURE):
        return None
    number = digits(match[0])
    is_named = preceded_by(match, _NAMES_A_CODE)
    if re.fullmatch(f"{_SINGLE}(?: {_SINGLE})+", match[0]):
        is_counting = number in "123456789" or number in "987654321"
        is_code = len(number) >= 3 and (is_named or ((len(number) >= 4 or "0" in number) and not is_counting))
    else:
        is_phone = (
            len(number) >= 10 and "-" in _phone_layout(number) and not re.fullmatch(r"(?:(?:19|20)\d\d)+\d*", number)
        )
        is_code = is_phone or (is_named and len(number) >= 3 and not re.search(f"{SCALE} ", match[0]))
    return _phone_layout(number) if is_code else None


_RULES = (_digits_across_pauses, _clock, _year, _ordinal, _money_with_cents, _range, _quantity, _code)
