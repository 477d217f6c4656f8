"""From a user's phrases to the letters that the model would spell for them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping

from voxlane.acoustic.units import Units, split_words
from voxlane.errors import InputError
from voxlane.search.phrases import MAX_WEIGHT, Phrase
from voxlane.text.spoken import spoken

MAX_PHRASES = 200_000
MAX_PHRASE_LENGTH = 200

Phrases = Iterable[str | Phrase] | Mapping[str, float]

# Words that a model may write letter by letter: any short Latin word in Chinese, and short capitals in English.
_INITIALS = {
    "zh": re.compile(r"(?<![A-Za-z])[A-Za-z]{2,6}(?![A-Za-z])"),
    "en": re.compile(r"(?<![A-Za-z])[A-Z]{2,5}(?![A-Za-z])"),
}
# A few Chinese characters in GBK can be valid UTF-8 as well, and then read as these.
_GBK_AS_UTF8 = re.compile("[\u00a1-\u07ff]{2}")
_INNER_HYPHEN = re.compile(r"(?<=[A-Za-z])-(?=[A-Za-z])")
_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HAS_VARIANTS = {"zh": re.compile(r"[A-Za-z]"), "en": re.compile(r"[A-Z-]")}


def pattern_of(words: Iterable[str]) -> str:
    """The form that the trie reads: a space on both sides of each word."""
    return f" {' '.join(words)} "


def spell_phrases(phrases: Phrases, units: Units, language: str, kind: str) -> tuple[dict[str, Phrase], list[str]]:
    """Map each pattern to its phrase, and list what was left out. `kind` is what messages call a phrase."""
    patterns: dict[str, Phrase] = {}
    variants: dict[str, Phrase] = {}
    warnings = []
    for phrase in checked_phrases(phrases, kind):
        pattern = _pattern(phrase.text, units, language)
        if pattern.isspace():
            warnings.append(f"{_describe(phrase, kind)} is ignored: it has nothing to say aloud")
        elif not units.alphabet.issuperset(pattern):
            missing = " ".join(dict.fromkeys(letter for letter in pattern if letter not in units.alphabet))
            hint = "; if that looks garbled, save the list as UTF-8" if _GBK_AS_UTF8.search(phrase.text) else ""
            warnings.append(f"{_describe(phrase, kind)} is ignored: the model cannot spell {missing}{hint}")
        elif (first := patterns.setdefault(pattern, phrase)).weight != phrase.weight:
            warnings.append(f"{_describe(phrase, kind)} is ignored: {_describe(first, kind)} has another weight")
        elif _HAS_VARIANTS[language].search(phrase.text):
            for text in _other_ways_to_write(phrase.text, language):
                variants.setdefault(_pattern(text, units, language), first)
    return variants | patterns, warnings


def _pattern(text: str, units: Units, language: str) -> str:
    text = spoken(text, language)
    if not units.alphabet.issuperset(text):
        # "José" is heard as "jose".
        text = "".join(letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter))
    return f" {text} " if text.isascii() else pattern_of(split_words(text))


def _other_ways_to_write(text: str, language: str) -> set[str]:
    """How else a model may space the same letters: "A P P" for APP, "email" for e-mail, "Pay Pal" for PayPal."""
    initials = _INITIALS[language].sub(lambda word: " ".join(word[0]), text)
    return {initials, _INNER_HYPHEN.sub("", text), _INNER_CAPITAL.sub(" ", text)} - {text}


def checked_phrases(phrases: Phrases, kind: str) -> list[Phrase]:
    if isinstance(phrases, str | bytes) or not isinstance(phrases, Iterable):
        raise InputError(f"give a list of {kind}s, not {phrases!r}; read_phrases() reads one from a file")
    if isinstance(phrases, Mapping):
        listed = [Phrase(text, weight) for text, weight in phrases.items()]
    else:
        listed = [phrase if isinstance(phrase, Phrase) else Phrase(phrase) for phrase in phrases]
    if len(listed) > MAX_PHRASES:
        raise InputError(f"{len(listed):,} {kind}s are too many; the limit is {MAX_PHRASES:,}")
    for phrase in listed:
        if not isinstance(phrase.text, str):
            raise InputError(f"a {kind} must be text, not {phrase.text!r}")
        if len(phrase.text) > MAX_PHRASE_LENGTH:
            raise InputError(f"{_describe(phrase, kind)} is longer than {MAX_PHRASE_LENGTH} characters")
        if not (isinstance(phrase.weight, int | float) and abs(phrase.weight) <= MAX_WEIGHT):
            raise InputError(
                f"{_describe(phrase, kind)} has weight {phrase.weight!r}; "
                f"weights run from -{MAX_WEIGHT:g} to {MAX_WEIGHT:g}, and 1 is the default strength"
            )
    return listed


def _describe(phrase: Phrase, kind: str) -> str:
    text = phrase.text if len(phrase.text) <= 40 else phrase.text[:40] + "…"
    return f'{kind} "{text}"' + (f" on line {phrase.line}" if phrase.line else "")
