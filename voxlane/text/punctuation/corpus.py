"""Punctuated text as sentences of labelled spoken tokens, for training and scoring."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from voxlane.errors import InputError
from voxlane.text.punctuation.labels import Case, Mark, Token
from voxlane.text.spoken import HAN, LATIN_WORD, TOKEN, spell_out
from voxlane.textfile import read_text

Sentence = list[Token]

_MARKS = {
    **dict.fromkeys(",，、:;", Mark.COMMA),
    **dict.fromkeys(".。!！", Mark.PERIOD),
    **dict.fromkeys("?？", Mark.QUESTION),
}
# A dot that runs straight into a letter, as in a web address, ends nothing.
_TOKEN_OR_MARK = re.compile(rf"{TOKEN.pattern}|(?!(?<!\.)\.[a-z])[{''.join(_MARKS)}]")
_ELLIPSIS = re.compile(r"…|\.{2,}")


def read_sentences(path: Path, language: str) -> list[Sentence]:
    """The sentences of a text file. Lines are joined: a line break is not a mark."""
    sentences = parse(read_text(path), language)
    tokens = [token for sentence in sentences for token in sentence]
    if not any(token.mark for token in tokens):
        raise InputError(f"{path}: no punctuated text in this file")
    chinese_share = sum(token.text >= HAN[0] for token in tokens) / len(tokens)
    if (chinese_share > 0.25) != (language == "zh"):
        raise InputError(f"{path}: {chinese_share:.0%} of the text is Chinese, but the language is {language}")
    return sentences


def parse(text: str, language: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    for piece, case in _pieces(text, language):
        if piece in _MARKS:
            if sentences:
                last = sentences[-1][-1]
                sentences[-1][-1] = last._replace(mark=max(last.mark, _MARKS[piece]))
        elif not sentences or sentences[-1][-1].mark.ends_sentence:
            sentences.append([Token(piece)])  # a first word is a capital whatever it is
        else:
            sentences[-1].append(Token(piece, case=case))
    return sentences


def _pieces(text: str, language: str) -> Iterator[tuple[str, Case | None]]:
    if language == "en":  # in English transcripts an ellipsis is a false start, and no mark of ours
        text = _ELLIPSIS.sub(" ", text)
    for line in text.splitlines():
        # Spelling out lowers the case and adds words, so each word's case is noted first, in order of appearance.
        cases: defaultdict[str, deque[Case]] = defaultdict(deque)
        for word in LATIN_WORD.findall(line) if language == "en" else ():
            case = Case.LOWER if word[0].islower() else Case.UPPER if word[1:].isupper() else Case.TITLE
            cases[word.lower()].append(case)
        for piece in _TOKEN_OR_MARK.findall(spell_out(line, language)):
            yield piece, cases[piece].popleft() if cases.get(piece) else None
