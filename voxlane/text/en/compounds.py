"""Words that `en` splits in two, as the old books in its training data do: "to morrow", "some body"."""

import re
from collections.abc import Iterator

from voxlane.text.en.numerals import DIGIT, TEEN, TEN
from voxlane.text.rules import Rewrite

_NOT_AFTER = "".join(
    f"(?<!{word} )" for word in ("day", "night", "morning", "switch", "switched", "compared", "opposed", "prior")
)
_NOT_BEFORE = (
    f"(?! (?:{DIGIT}|{TEEN}|{TEN}|and night|or night|care|light|time|shifts?|school|class|classes|clubs?|camp|mode"
    "|vision|work|duty|rates?|trips?|trad(?:e|es|ers?|ing))\\b)"
)
# Pairs that are just as often two words ("any one", "every one", "for ever") are left alone.
_SPLIT = re.compile(
    rf"(?<![\w'])(?:to morrow|{_NOT_AFTER}to (?:day|night){_NOT_BEFORE}|(?:any|every|some) (?:thing|where)|mean while"
    r"|(?:any|every|some) body(?! (?:of|parts?|types?|shops?|work|weight|fat|language|armou?r|damage)\b)"
    r"|(?<=in the )mean time(?! (?:to|between|of)\b)|good bye)\b"
)


def find_split_words(text: str) -> Iterator[Rewrite]:
    return (Rewrite(*match.span(), match[0].replace(" ", "")) for match in _SPLIT.finditer(text))
