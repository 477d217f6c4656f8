"""The tables in cases/: what is said, then how it is written, or "=" if it must stay as it is."""

from functools import cache
from pathlib import Path

import pytest

from tests.text.builders import said
from voxlane.text.writer import Writer

TABLES = Path(__file__).parent / "cases"


def rows(language, kind):
    lines = (TABLES / f"{language}-{kind}.tsv").read_text(encoding="utf-8").splitlines()
    return [(language, *line.split("\t")) for line in lines]


@cache
def writer(language, itn):
    return Writer(language, punct=False, itn=itn)


@pytest.mark.parametrize(("language", "words", "written"), rows("zh", "normalisation") + rows("en", "normalisation"))
def test_numbers_are_written_in_digits_and_other_words_are_not(language, words, written):
    heard = said(language, words)
    assert writer(language, True).write(heard).text == (heard.text if written == "=" else written)


@pytest.mark.parametrize(("language", "words", "written"), rows("zh", "redaction") + rows("en", "redaction"))
def test_sensitive_numbers_are_masked_and_other_numbers_are_not(language, words, written):
    heard = said(language, words)
    assert writer(language, False).write(heard, redact=True).text == (heard.text if written == "=" else written)


@pytest.mark.parametrize("language", ["zh", "en"])
def test_a_third_of_the_cases_guard_against_rewriting_too_much(language):
    cases = rows(language, "normalisation") + rows(language, "redaction")
    assert len(cases) >= 100
    assert sum(written == "=" for _, _, written in cases) >= len(cases) / 3
