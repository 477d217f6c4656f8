"""Finding phone, ID-card and bank-card numbers and licence plates in spoken or written text.

A missed number is a leak and a wrongly masked one is only a nuisance, so the patterns lean towards masking: any seven
digits in a row count, whatever their checksum, because one misheard digit must not unmask the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from functools import cache

from voxlane.text.en import numerals as en
from voxlane.text.rules import Rewrite, followed_by, preceded_by
from voxlane.text.zh import numerals as zh

PHONE, ID, CARD, PLATE, NUMBER = "[PHONE]", "[ID]", "[CARD]", "[PLATE]", "[NUMBER]"


class Ending(Enum):
    """How a text ends. Live text is shown before it is known whether its last digits will grow into a number."""

    CLOSED = "nothing follows"
    PAUSED = "a number may go on after a pause"
    OPEN = "the speaker has not finished"


_MIN_DIGITS = 7
_MIN_NAMED_DIGITS = 3

_ZH_DIGIT = f"(?:[两三四五六]个(?={zh.DIGIT})|{zh.DIGIT}|[两十洞拐勾]|百(?!.十)(?<={zh.DIGIT}.))"
_EN_DIGIT = f"\\b(?:{en.DIGIT}|{en.TEEN}|{en.TEN}|{en.OH}|{en.REPEAT}|hundred\\b|n[ao]ught\\b)"
_DIGIT = f"(?:\\d|{_ZH_DIGIT}|{_EN_DIGIT})"
# What comes between the groups of a dictated number: marks, hesitations, and digits misheard as their homophones.
_SPACE = r"(?:[-‐–—－\s.·/()（）+，。、？?…]|,(?!\d{3}\b))"
_ASIDE = (
    "[嗯啊呃额哦噢唉哎呀对好的是就杠再转]|那个|这个|然后|接着|[后前]面|中间|最后|[后前][三四]位|横杠|空格|不对|稍等|等一?下|"
    "[要腰妖邀领另令灵留流吧把酒久期起气无舞午事市寺散山而儿衣医]|"
    r"\b(?:u[hm]+|erm?|ah|eh|mm+|hmm|huh|mhm|yes|yeah|yep|ok|okay|right|so|and|then|dash|hyphen|space|dot|sorry|no|wait|"
    r"it's|that's|is|followed by|hold on|let me see|got it|to|too|for|won|ate)\b"
)
_GAP = f"(?:{_SPACE}*+(?:{_ASIDE})){{0,4}}?{_SPACE}*+"
_CHECK_LETTER = r"(?: ?(?:x\b|x(?![a-z])|叉|埃克斯))?"

_NATO = (
    "alpha|alfa|bravo|charlie|delta|echo|foxtrot|golf|hotel|india|juliett?|kilo|lima|mike|november|oscar|papa|quebec|"
    "romeo|sierra|tango|uniform|victor|whiske?y|x ?ray|yankee|zulu"
)
_LETTER = rf"(?<![a-z'’])(?:{_NATO}|[a-z](?: as in [a-z]+)?)(?![a-z'’])"
_WRITTEN_LETTERS = r"(?<![a-z])(?:[a-z]{1,4}(?=-?\d)|(?:(?<=\d)[a-z]{1,4}|(?-i:[A-Z]{2,4}))(?![a-z]))"
_SHORT_WORD = (
    r"(?<![a-z'’])(?!(?:is|it|its|was|the|and|are|on|of|in|at|to|for|my|our|you|but|so|uh|um|ok|yes|no|can|has|had|not)\b)"
    r"[a-z]{2,4}(?![a-z'’])"
)

_CUES = {
    PLATE: r"车牌|牌照|车号|\b(?:plates?|registration|reg|tag)\b",
    ID: r"身份证|证件|护照|驾驶?[证照]|\b(?:social|ssn|passport|licen[cs]e|id|i d|insurance)\b",
    CARD: r"卡(?!车)|账号|账户|帐号|安全码|\b(?:card|account|routing|cvv|c v v|security code|visa)\b",
    PHONE: r"电话|手机|号码|座机|\b(?:(?:tele)?phone|cell|mobile|call|reach|fax)\b",
    NUMBER: r"尾号|[后末][四六]位|\b(?:end(?:s|ing) (?:in|with)|last four)\b",
}


class _Patterns:
    def __init__(self) -> None:
        def compiled(pattern: str) -> re.Pattern[str]:
            return re.compile(pattern, re.IGNORECASE)

        self.digits = compiled(f"{_DIGIT}(?:{_GAP}{_DIGIT})*+{_CHECK_LETTER}")
        character = f"(?:{_DIGIT}|{_LETTER}|{_WRITTEN_LETTERS})"
        self.code = compiled(f"{character}(?:{_GAP}{character})*+[挂学警]?")
        self.pause_at_end = compiled(f"{_GAP}$")
        self.open_end = compiled(f"{_GAP}(?:[a-z']+|.)?$")  # the last word may be half of the next digit
        self.short_word_before = compiled(f"{_SHORT_WORD}[- ]?$")
        self.short_word_after = compiled(f"[- ]?{_SHORT_WORD}")
        self.province = compiled(f"[{zh.PROVINCES}]{_SPACE}*(?:[a-z]{{2,6}} ?)?$")
        self.aside = compiled(f"(?:{_ASIDE})|(?<=[a-z]) as in [a-z]+")
        self.spoken_digit = compiled(_EN_DIGIT)
        self.letters = compiled(f"{_NATO}|[a-z]")
        self.cues = {mask: compiled(f"(?:{cue})(?:[^a-z]{{0,10}}|[a-z' ,.?:]{{0,30}})$") for mask, cue in _CUES.items()}


# Most runs never redact, so they need not pay for compiling.
_patterns = cache(_Patterns)

_REPEATED = re.compile(f"([两三四五六])个({zh.DIGIT})")
_DATES_OR_YEARS = re.compile(r"(?:(?:19|20)\d\d){1,4}")
_WRITTEN_DATE = re.compile(r"(?:19|20)\d\d([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:19|20)\d\d")
_QUANTITY = re.compile(
    r"[千万亿元块年吨米斤点多%]|公里|分钟|"
    r"\s?(?:thousand|[mb]illion|dollars?|euros?|pounds|percent|miles|point|[ap] ?m|o'clock)\b"
)
_AMOUNT = re.compile(r"(?:[$€£¥千万点]|\b(?:thousand|million|point)(?: and)? )$")
_PLACE_VALUE = re.compile(r"[十百]|hundred|t(?:y|ee?n)\b")
_NEXT_WORD = re.compile("[起下直定样般共会些]")


def find_sensitive(text: str, ending: Ending = Ending.CLOSED) -> Iterator[Rewrite]:
    """The spans to mask, each with its mask. They may overlap."""
    yield from _plates(text)
    yield from _numbers(text)
    if ending == Ending.PAUSED:
        yield from _first_groups(text)
    elif ending == Ending.OPEN:
        yield from _beginnings(text)


def is_aside(text: str) -> bool:
    """Whether `text` is only the kind of word said between the groups of a number, such as a listener's "okay"."""
    return not _patterns().aside.sub("", text).strip()


def _numbers(text: str) -> Iterator[Rewrite]:
    for match in _patterns().digits.finditer(text):
        number, end = _digits(match[0]), match.end()
        if len(number) < _MIN_NAMED_DIGITS:
            continue
        cue = next((mask for mask, cue in _patterns().cues.items() if preceded_by(match, cue)), None)
        if _is_harmless(match, number, cue):
            continue
        if len(number) == 12 and number[0] == "1" and match[0][-1] == "一" and followed_by(match, _NEXT_WORD):
            number, end = number[:-1], end - 1  # a mobile number, then 一会儿
        yield Rewrite(match.start(), end, _mask(number, cue, has_check_letter=match[0][-1] in "xX叉斯"))


def _first_groups(text: str) -> Iterator[Rewrite]:
    """Digits just before a pause count as if they had a cue, unless they read as a year, a time or an amount."""
    for match in _patterns().digits.finditer(text):
        if followed_by(match, _patterns().pause_at_end):
            size = len(_digits(match[0]))
            is_value = size <= 4 and _PLACE_VALUE.search(match[0])
            if size >= _MIN_NAMED_DIGITS and not (is_value or preceded_by(match, _AMOUNT)):
                yield Rewrite(*match.span(), NUMBER)


def _beginnings(text: str) -> Iterator[Rewrite]:
    """Whatever could still become sensitive, by more words or by a second hearing of these."""
    patterns = _patterns()
    for match in patterns.code.finditer(text):
        province = patterns.province.search(text, max(0, match.start() - 10), match.start())
        letters = _letters(match[0])
        is_plate = preceded_by(match, patterns.cues[PLATE]) or len(letters) >= (1 if province else 2)
        if is_plate and followed_by(match, patterns.open_end):
            yield Rewrite(province.start() if province else match.start(), match.end(), PLATE)
    for match in patterns.digits.finditer(text):
        if followed_by(match, patterns.open_end) or (len(_digits(match[0])) > 1 and not followed_by(match, _QUANTITY)):
            yield Rewrite(*match.span(), NUMBER)


def _is_harmless(match: re.Match[str], number: str, cue: str | None) -> bool:
    is_quantity = followed_by(match, _QUANTITY) or preceded_by(match, _AMOUNT)
    if len(number) < _MIN_DIGITS:
        return not cue or is_quantity or (len(number) < 4 and bool(_PLACE_VALUE.search(match[0])))
    if _WRITTEN_DATE.fullmatch(match[0]):
        return True
    # A price after a phone number must not excuse it, so only a written amount or range is let through.
    is_amount = is_quantity and len(number) < 10 and bool(re.fullmatch(r"\d+(?:[-.]\d+)?", match[0]))
    return not cue and (is_amount or bool(_DATES_OR_YEARS.fullmatch(number)))


def _digits(words: str) -> str:
    words = _REPEATED.sub(lambda match: match[2] * int(zh.digits(match[1])), words.lower())
    words = re.sub("[洞拐勾十]|n[ao]ught", lambda match: "" if match[0] == "十" else " 0 ", words)
    return en.digits(zh.digits(words))


def _letters(code: str) -> list[str]:
    patterns = _patterns()
    return patterns.letters.findall(patterns.spoken_digit.sub(" ", patterns.aside.sub(" ", code)))


def _mask(number: str, cue: str | None, *, has_check_letter: bool) -> str:
    if re.fullmatch(r"\d{6}(?:19|20)\d\d[01]\d[0-3]\d\d{3}" + ("" if has_check_letter else r"\d"), number):
        return ID
    if re.fullmatch(r"(?:86)?1\d{10}", number):
        return PHONE
    if cue and cue != NUMBER:
        return cue
    return CARD if 15 <= len(number) <= 19 else PHONE if len(number) in (7, 8, 10, 11, 12) else NUMBER


def _plates(text: str) -> Iterator[Rewrite]:
    patterns = _patterns()
    for match in patterns.code.finditer(text):
        digit_count = len(_digits(match[0]))
        if not digit_count:
            continue
        letters = _letters(match[0])
        start, end = match.span()
        province = patterns.province.search(text, max(0, start - 10), start)
        if preceded_by(match, patterns.cues[PLATE]):
            # Recognisers often write a plate's letters as one word: "abc one two three".
            before = patterns.short_word_before.search(text, max(0, start - 5), start)
            after = patterns.short_word_after.match(text, end) if letters or before else None
            if before and not re.search(_CUES[PLATE], before[0], re.IGNORECASE):
                start = before.start()
            end = after.end() if after and len(letters) + digit_count + match.start() - start < 7 else end
            is_plate = digit_count + len(letters) + (match.start() - start) + (end - match.end()) >= 4
        elif province and (letters or province[0][-1].isascii()):
            is_plate = digit_count + len(letters) + len(province[0]) >= 6
        else:
            # "a" and "I" are words too, and "nine thirty a m" is a time.
            is_time = re.search(r"\b[ap]\.? ?m\b|\d[ap]m\b|\d(?:st|nd|rd|th)\b", match[0], re.IGNORECASE)
            real_letters = [letter for letter in letters if letter.lower() not in "ai"]
            is_mixed = len(real_letters) >= 2 or (bool(real_letters) and digit_count >= 4)
            is_plate = is_mixed and digit_count >= 2 and 6 <= digit_count + len(letters) <= 16 and not is_time
        if is_plate:
            yield Rewrite(province.start() if province else start, end, PLATE)
