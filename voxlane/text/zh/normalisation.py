"""Spoken Mandarin numbers written in digits.

Numerals are everywhere in Chinese words and names (一起, 十分, 三里屯, 五十铃), far too many to list. So a number is
rewritten only on evidence that it is one: a unit after it, the shape of a date or phone number, or a clause's end.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from voxlane.text.rules import BREAK, DOUBT, OPAQUE, STOP, Rewrite, followed_by, preceded_by, rule, scan
from voxlane.text.zh.numerals import DIGIT, NUMERALS, PROVINCES, digits, drops_last_place, value

_N = f"[{NUMERALS}{DOUBT}]"
_DONE = f"(?!{_N}|点{_N})"
_NUMBER = f"{_N}+(?:点{_N}+)*{_DONE}"
_HOUR = "(?:二十[一二三四]?|十[一二三四五六七八九]?|[零一二两三四五六七八九])"
_MINUTE = "(?:[二三四五]?十[一二三四五六七八九]?|零[一二三四五六七八九])"
_MONTH = "(?:十[一二]?|[一二三四五六七八九])"
_DAY = "(?:三十一?|二?十[一二三四五六七八九]?|[一二三四五六七八九])"
_END = f"(?:[{BREAK}{STOP}的了吧吗呢啊呀嘛哦]|左右|以[上下内]|之[间内]|就|也|还是|行|可以|$)"

# After any number, even a single digit, these make digits the usual way to write it.
_MEASURES = (
    "元(?![桥里宫素论旦])|块钱|毛钱|[美欧日港]元|英镑|公里|公斤|公分|公顷|厘米|毫[米升克]|[平立]方|平米|"
    "米|吨|斤|摄氏度|个百分点|分钟|秒钟|个?小时|岁|号(?!码)|楼|单元|折(?![腾磨])"
)
# With these, one to ten are usually left in words: 三个人, but 25个人.
_COUNTERS = (
    "[个位人名天周年月日次件台辆张条只间家块毛角倍种部本份箱晚趟站层栋室路度分秒克升方亩页票单包袋桶瓶套笔座届集期首"
    "场遍户根托板卷盒杯双对批车]|公司|星期|季度|英[里尺寸]"
)
_MEASURE = re.compile(_MEASURES)
_UNIT = re.compile(f"{_MEASURES}|{_COUNTERS}|[多余来]")
_MONEY = re.compile("[元块]")
_PRICED = re.compile(f"{_MEASURES}|块|多")
_DECIMAL_UNIT = re.compile(f"{_MEASURES}|[分度倍克升方亩秒块天年星级版]|个[月点]|{_END}")
_CLAUSE_END = re.compile(_END)
_ONE_OF = re.compile("吨|公里|公斤|号|元钱|单元")  # 一 is mostly "a": 一楼, 一分钟, 一米阳光
_VAGUE_OR_LUNAR = re.compile(f"(?:[几数初双]|[正腊一二三四五六七八九十]月|大年|分之{BREAK}?)$")
_VAGUE = re.compile("几|分之")
_NAMES_A_CODE = re.compile("(?:号码?|电话|手机|房间|[密编证件]码|拨打?|分机|邮编)[是为]?$")
_TIME_OF_DAY = re.compile(
    f"(?:[上中下]午|[早晚]上|凌晨|[早清]晨|傍晚|半夜|夜里|[今明昨后][天早晚]|[点半][到至]|[周期拜][日天{OPAQUE}])的?{BREAK}?$"
)
_AROUND_A_TIME = re.compile(
    f"半(?!点)|钟|整|一刻|三刻|多(?!少)|左右|[以之]?[前后](?!面)|到(?!底)|至[上中下早晚午]*{_HOUR}点|"
    "出发|见面|准时|[上下]班|[装卸]货|开[门会始]|关门"
)
_A_LITTLE = re.compile("[快慢早晚多少大小好高低近远宜贵差轻重这那]$")
_THESE = re.compile("(?:[这那哪]|以[上下])$")
_BELOW_ZERO = re.compile(f"{OPAQUE}下$")  # 零下, with its numeral hidden
_RATING = re.compile("(?:评分|得了|打了?|扣了?)[是为在有]?$")
_ORDINAL = re.compile("第$")
_YEAR = re.compile("年$")

# Set phrases that would pass the tests below, and words whose numeral would join the number next to them.
_SET_PHRASE = re.compile(
    "十万八千里|十万个为什么|三十年河[东西]|四十年河[东西]|三百六十行|十二分(?=[的地满感高小])|十八层地狱|东四十条|"
    "一波三折|半斤八两|十年(?:寒窗|树木|如一日|磨一剑)|一百个(?=不|放心)|一万个(?=不|放心)|一二三四五(?=上山)|"
    f"七七八八(?!{DIGIT})(?<!{DIGIT}....)|三三两两|零下|零[钱件食售担头散碎部]|千万(?=[不别要记得])(?<!{_N}..)|"
    f"(?<=点)一(?=[起下直定样般共会])|"
    f"万一(?<!{_N}..)|[统唯]一|(?:周|星期|礼拜)[一二三四五六](?={_HOUR}点)|百[分货度姓](?<![{NUMERALS}]..)(?!之)"
)
# A number may or may not end before these: 二十一起 is 21 cases or "20, together"; 两百，三个 may be 203 with a hitch.
_IN_DOUBT = re.compile(
    f"(?<={_N})一(?=[起下直定样般共会些切])|(?<=[十百千万亿]){BREAK}(?=[{NUMERALS}])(?!{_N}+[万亿])|"
    f"(?<=[百千])[{BREAK}{STOP}](?={_N})|(?<=点){BREAK}(?={DIGIT}+(?:米|吨|公里))|(?:(?<=周)|(?<=星期)|(?<=礼拜))[一二三四五六](?={_N})"
)
_RUN = re.compile(f"百分之{_NUMBER}|[{PROVINCES}](?=[a-zA-Z])|{_NUMBER}")
_PHONE_SHAPE = re.compile(r"1[3-9]\d{9}|0(?:10|2\d)\d{8}|0[3-9]\d{9,10}|[48]00\d{7}")


def find_numbers(text: str) -> Iterator[Rewrite]:
    text = _SET_PHRASE.sub(lambda match: re.sub(_N, OPAQUE, match[0]), text)
    return scan(_IN_DOUBT.sub(DOUBT, text), _RUN, _RULES)


def _written(words: str) -> str | None:
    """A whole or decimal number in digits. A round number keeps its 万 or 亿, as people write it."""
    whole, point, fraction = words.partition("点")
    number = value(whole)
    if number is None:
        return None
    if point:
        match = re.fullmatch(f"({DIGIT}+)(万?亿?)", fraction)
        return f"{number}.{digits(match[1])}{match[2]}" if match else None
    if not number or number % 10**4:
        return str(number)
    if number % 10**12 == 0:
        return f"{number // 10**12}万亿"
    counts = zip(divmod(number // 10**4, 10**4), "亿万", strict=True)
    return "".join(f"{count}{name}" for count, name in counts if count)


@rule(f"[{PROVINCES}][a-zA-Z](?: ?(?:[a-zA-Z]|{DIGIT})){{5,6}}(?![a-zA-Z]|{_N})")
def _plate(match: re.Match[str]) -> str | None:
    plate = digits(match[0]).replace(" ", "").upper()
    return plate if sum(character.isdigit() for character in plate) >= 3 else None


@rule(f"{DIGIT}(?:{BREAK}?{DIGIT}){{9,11}}(?![{NUMERALS}])")
def _phone(match: re.Match[str]) -> str | None:
    """People pause between the groups of a phone number, so it alone is read across marks."""
    number = digits(match[0].replace(BREAK, ""))
    return number if _PHONE_SHAPE.fullmatch(number) else None


@rule(f"{DIGIT}{{3,}}{_DONE}")
def _digit_string(match: re.Match[str]) -> str:
    number = digits(match[0])
    is_year = len(number) == 4 and number[0] in "12" and match.string.startswith("年", match.end())
    is_counting = number in "123456789" or number in "987654321"
    after_letter = match.string[match.start() - 1 : match.start()].encode().isalpha()
    is_code = "幺" in match[0] or after_letter or preceded_by(match, _NAMES_A_CODE)
    looks_like_code = not is_counting and (len(number) >= 4 or ("0" in number and number != "000"))
    return number if is_year or is_code or looks_like_code else match[0]


@rule(f"百分之({_NUMBER})(?:([到至])(?:百分之)?({_NUMBER}))?(?![几多]|点几)")
def _percentage(match: re.Match[str]) -> str | None:
    low, high = ("100" if words == "百" else _written(words) if words else "" for words in (match[1], match[3]))
    if low is None or high is None:
        return None
    if high and match[0].count("百分之") == 1 and followed_by(match, _UNIT):  # 涨了百分之十到三百元
        return f"{low}%{match[2]}{high}"
    return f"{low}%{match[2]}{high}%" if high else f"{low}%"


@rule(f"({_MONTH})月(?:({_DAY})(?=[日号]|[到至]{_DAY}[日号])|(?P<part>(?=[份底]|初(?!{_N})|[上中下]旬))|)")
def _date(match: re.Match[str]) -> str | None:
    if match[2]:
        return f"{value(match[1])}月{value(match[2])}"
    return f"{value(match[1])}月" if match["part"] is not None or preceded_by(match, _YEAR) else match[0]


@rule(f"({_HOUR})点(?:({_MINUTE})(?!{_N}|点)(分(?!钟))?|(?=一刻|三刻)|(?!{_N}))")
def _clock(match: re.Match[str]) -> str | None:
    hour = value(match[1])
    is_time = preceded_by(match, _TIME_OF_DAY)
    if preceded_by(match, _ORDINAL) or (not is_time and preceded_by(match, _A_LITTLE if hour == 1 else _THESE)):
        return match[0]
    if not match[2]:
        is_time |= followed_by(match, _AROUND_A_TIME) and (hour != 1 or match.string[match.end()] in "半钟")
        return f"{hour}点" if is_time or len(match[1]) > 1 or hour == 10 else match[0]
    if not match[3] and followed_by(match, _MEASURE):  # 三点零五米, 八点二十吨
        return None
    # 这三点十分重要 is not ten past three, and 三点零五 alone may be 3.05.
    is_ambiguous = hour == 1 or (match[2] == "十" and not followed_by(match, _CLAUSE_END))
    if not is_time and (is_ambiguous or (match[2][0] == "零" and not match[3]) or followed_by(match, _MONEY)):
        return match[0]
    return f"{hour}:{value(match[2].removeprefix('零')):02}"


@rule(f"({_N}+)([米块度])([一二三四五六七八九]{{1,2}}){_DONE}(毛{DIGIT}?{_DONE})?")
def _unit_as_point(match: re.Match[str]) -> str | None:
    """四米二 and 三块五 put the unit where the point would be."""
    whole = _written(match[1])
    starts_next_word = match[3] == "一" and not followed_by(match, _CLAUSE_END)  # 五块一斤
    if not whole or (not match[4] and (starts_next_word or (match[2] != "米" and followed_by(match, _UNIT)))):
        return None
    return whole + match[2] + digits(match[3] + (match[4] or ""))


@rule("[一二三四五六七八九]{2}(?=折)")
def _discount(match: re.Match[str]) -> str | None:
    return None if match[0] in "一二三四五六七八九" else digits(match[0])  # 八九折 may be "80 or 90%"


@rule(f"({_NUMBER})([到至])({_NUMBER})")
def _range(match: re.Match[str]) -> str | None:
    low, high = _written(match[1]), _written(match[3])
    if match[1] == "一" and not followed_by(match, _UNIT):  # 一到十点 is "as soon as it is ten"
        return match[0]
    if high is None or low is None or (len(low) == 1 and high.isdigit() and int(high) >= 100):  # 三到五百
        return match[0]
    if match.string.startswith("点", match.end()) and preceded_by(match, _TIME_OF_DAY):
        return low + match[2] + high
    return low + match[2] + high if _is_quantity(match, match[3]) else match[0]


@rule(_NUMBER)
def _quantity(match: re.Match[str]) -> str | None:
    return _written(match[0]) if _is_quantity(match, match[0]) else None


def _is_quantity(match: re.Match[str], words: str) -> bool:
    if preceded_by(match, _VAGUE_OR_LUNAR) or followed_by(match, _VAGUE):
        return False
    if "点" in words:
        is_phrase = preceded_by(match, _ORDINAL) or (words.startswith("一点") and preceded_by(match, _A_LITTLE))
        is_time = preceded_by(match, _TIME_OF_DAY)
        return not (is_phrase or is_time) and (words[-1] in "万亿" or followed_by(match, _DECIMAL_UNIT))
    if len(words) == 1:
        if preceded_by(match, _ORDINAL):
            return False
        if words == "一":
            return followed_by(match, _ONE_OF) and match[0] == words
        return followed_by(match, _MEASURE) or _is_reading(match) or (words == "十" and followed_by(match, _MONEY))
    if drops_last_place(words):  # 二百五 is also an insult
        return followed_by(match, _PRICED) or (words != "二百五" and not followed_by(match, _UNIT))
    if followed_by(match, _UNIT) or preceded_by(match, _ORDINAL):
        return True
    return words != "十一" and (len(words) >= 5 or followed_by(match, _CLAUSE_END))  # 十一 is also the holiday


def _is_reading(match: re.Match[str]) -> bool:
    """度 and 分 after one digit are mostly not units (三度获奖, 十分满意), unless a word before says so."""
    unit = match.string[match.end() : match.end() + 1]
    return preceded_by(match, _BELOW_ZERO) or (unit == "分" and match[0] != "十" and preceded_by(match, _RATING))


_RULES = (_plate, _phone, _digit_string, _percentage, _date, _clock, _unit_as_point, _discount, _range, _quantity)
