"""The values of spoken English numerals."""

from __future__ import annotations

import re

from voxlane.text.en.spelling import SCALES, SMALL, TENS, cardinal, ordinal

VALUES = {word: value for value, word in [*enumerate(SMALL), *TENS.items()]}
ORDINALS = {ordinal(value): cardinal(value) for value in VALUES.values() if value}
_SCALES = {word: value for value, word in SCALES.items()}
_REPEATS = {"double": 2, "triple": 3}

DIGIT = f"(?:{'|'.join(SMALL[:10])})\\b"
OH = r"oh?\b(?!')"
TEEN = f"(?:{'|'.join(SMALL[10:])})\\b"
TEN = f"(?:{'|'.join(TENS.values())})\\b"
SCALE = f"(?:{'|'.join(_SCALES)})\\b"
REPEAT = f"(?:{'|'.join(_REPEATS)})\\b"
TWO_DIGITS = f"(?:{TEEN}|{TEN}(?: (?!zero){DIGIT})?)"

_BELOW_HUNDRED = f"(?:{TWO_DIGITS}|(?!zero){DIGIT})"
_HUNDREDS = re.compile(f"(?:({_BELOW_HUNDRED}|a) hundred(?: (?:and )?(?=.)|$))?({_BELOW_HUNDRED})?")
_DIGIT_GROUP = re.compile(
    rf"\b(?:(?P<repeat>{REPEAT}) )?(?P<words>{TWO_DIGITS}|{DIGIT}|{OH})|(?P<round>hundred\b(?!(?: and)? {TWO_DIGITS}))"
    r"|(?P<thousand>thousand\b)|(?P<written>\d)"
)


def value(words: str) -> int | None:
    """The whole number that `words` says, or None for anything else: "two three", "nine thirty", "hundred"."""
    if words == "zero":
        return 0
    total, limit = 0, None
    for name, size in _SCALES.items():
        head, scale, rest = words.partition(f" {name}")
        if scale and size > 100:
            count = 1 if head == "a" else _hundreds(head)
            if count is None or (limit and count * size >= limit):
                return None
            total, limit, words = total + count * size, size, rest.removeprefix(" and").strip()
    remainder = _hundreds(words) if words or not total else 0
    return None if remainder is None or (limit and remainder >= limit) else total + remainder


def _hundreds(words: str) -> int | None:
    match = _HUNDREDS.fullmatch(words)
    if not match or not words:
        return None
    return 100 * (1 if match[1] == "a" else _sum(match[1] or "")) + _sum(match[2] or "")


def _sum(words: str) -> int:
    return sum(VALUES.get(word, 0) for word in words.split())


def digits(words: str) -> str:
    """The digits of a number read out in groups: "eight hundred double five oh twelve" is 80055012."""
    return "".join(_group(match) for match in _DIGIT_GROUP.finditer(words))


def _group(match: re.Match[str]) -> str:
    if match["words"]:
        return str(_sum(match["words"])) * _REPEATS.get(match["repeat"], 1)
    return str(int(match["written"])) if match["written"] else "00" if match["round"] else "000"
