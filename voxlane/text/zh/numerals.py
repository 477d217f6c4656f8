"""The values of spoken Mandarin numerals."""

from __future__ import annotations

import re

from voxlane.text.zh.spelling import DIGITS

DIGIT = f"[{DIGITS}〇幺]"
NUMERALS = f"{DIGITS}〇幺两十百千万亿"
PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"

_TO_DIGITS = str.maketrans(DIGITS + "〇幺两", "0123456789012")
_ONE_TO_NINE = f"[{DIGITS[1:]}]"
_COUNT = f"[{DIGITS[1:]}两]"
_BELOW_MYRIAD = re.compile(f"(?:({_COUNT})千)?(零)?(?:({_COUNT})百)?(零)?(?:({_ONE_TO_NINE}?)十)?({_ONE_TO_NINE})?")
_DROPPED_PLACE = re.compile(f"([百千万]){_ONE_TO_NINE}(?=[万亿]?$)")
_NEXT_PLACE = {"百": "十", "千": "百", "万": "千"}


def digits(words: str) -> str:
    """幺三八 is 138. Other characters are kept."""
    return words.translate(_TO_DIGITS)


def drops_last_place(words: str) -> bool:
    """Speech leaves out the last place: 三百五 is 350, and 一万五 is 15000."""
    return bool(_DROPPED_PLACE.search(words))


def value(words: str) -> int | None:
    """The whole number that `words` says, or None for anything else: 三四, 二三十, 十七八, 千万."""
    if words in ("零", "两"):
        return int(digits(words))
    if not words or words[0] == "零":
        return None
    return _value(_DROPPED_PLACE.sub(lambda match: match[0] + _NEXT_PLACE[match[1]], words), "亿万")


def _value(words: str, scales: str) -> int | None:
    if not scales:
        return _below_myriad(words)
    head, scale, rest = words.partition(scales[0])
    if not scale:
        return _value(words, scales[1:])
    size = 10**8 if scale == "亿" else 10**4
    count = 2 if head == "两" else _value(head, scales[1:])
    remainder = _value(rest.removeprefix("零"), scales[1:]) if rest else 0
    if not count or remainder is None or (0 < remainder < size // 10) != rest.startswith("零"):
        return None
    return count * size + remainder


def _below_myriad(words: str) -> int | None:
    match = _BELOW_MYRIAD.fullmatch(words)
    if not match or not words or "零" in (words[0], words[-1]):
        return None
    thousands, _, hundreds, _, tens, ones = match.groups()
    written = digits(f"{thousands or 0}{hundreds or 0}{'1' if tens == '' else tens or 0}{ones or 0}")
    skips_a_place = "0" in written.strip("0")
    return int(written) if skips_a_place == ("零" in words) else None
