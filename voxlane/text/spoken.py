"""Written text as it would be said: lower case, numbers spelled out, no punctuation.

This is the form that recognisers give, so it is the form in which text is compared with their output or trained on.
"""

from __future__ import annotations

import re
import unicodedata

from voxlane.errors import InputError
from voxlane.text.en import spelling as english
from voxlane.text.zh import spelling as chinese

LANGUAGES = ("zh", "en")
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
LATIN_WORD = re.compile(rf"[^\W_{HAN}]+(?:['’][a-zA-Z]+)*")
TOKEN = re.compile(f"[{HAN}]|{LATIN_WORD.pattern}")

# Normalising whole Chinese texts is slow, so only the characters that can change are handed to it.
_FOLDABLE = re.compile(r"[a-zA-Z]?[^\x00-\x7f\u4e00-\u9fff，。、？！]+")
_HAS_NUMBER = re.compile(r"[0-9%&°]")
_ABBREVIATION = re.compile(r"\b(?:(?:mrs?|ms|dr|vs)\.|(?:[a-z]\.){2,})")
_TITLES = {"mr.": "mister", "mrs.": "missus", "dr.": "doctor", "vs.": "versus"}
_BREAK = re.compile(r"[,.;:!?()\[\]\n\r，。、？！—…【】]|--")
_NOT_A_LETTER = re.compile(r"[^\w' ]+")
_LOOSE_APOSTROPHE = re.compile(r"'(?:(?<![a-z]')|(?![a-z]))")
_SPACE_BESIDE_HAN = re.compile(f" (?:(?<=[{HAN}] )|(?=[{HAN}]))")


def spoken(text: str, language: str) -> str:
    """`text` in spoken form. Chinese is unspaced and Latin words are spaced. Spoken form comes back unchanged."""
    return bare_words(spell_out(text, language))


def clauses(text: str, language: str) -> list[str]:
    """The spoken form of each stretch of `text` between punctuation marks or line ends."""
    return [clause for clause in map(bare_words, _BREAK.split(spell_out(text, language))) if clause]


def spell_out(text: str, language: str) -> str:
    """Lower-case `text` and spell out its numbers and abbreviations. The marks that remain are real punctuation."""
    check_language(language)
    if not text.isascii():
        text = _FOLDABLE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = text.replace("’", "'").replace("〇", "零").replace("\u2044", "/")
    text = text.lower()
    if "." in text:
        text = _ABBREVIATION.sub(lambda match: _TITLES.get(match[0], match[0].replace(".", " ")) + " ", text)
    if not _HAS_NUMBER.search(text):
        return text
    return chinese.spell_numbers(text) if language == "zh" else english.spell_numbers(text)


def bare_words(text: str) -> str:
    """`text` without marks or symbols, but for apostrophes inside words."""
    if text.isalpha():
        return text
    text = _NOT_A_LETTER.sub(" ", text).replace("_", " ")
    if "'" in text:
        text = _LOOSE_APOSTROPHE.sub(" ", text)
    text = " ".join(text.split())
    return text if text.isascii() else _SPACE_BESIDE_HAN.sub("", text)


def check_language(language: str) -> None:
    if language not in LANGUAGES:
        raise InputError(f"unknown language {language!r}; choose one of {', '.join(LANGUAGES)}")
