"""Hotword and name lists, as they are typed or saved from a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from voxlane.errors import InputError
from voxlane.text.spoken import HAN
from voxlane.textfile import read_text

MAX_WEIGHT = 10.0

# The one on most lines is taken. In a tie, the earlier: a file with semicolons may write its weights as 1,5.
_DELIMITERS = "\t;,，|"
_SURE_PHRASE_HEADING = re.compile(r"(hot[ _-]?words?|phrases?|热词|短语)")
_PHRASE_HEADING = re.compile(
    _SURE_PHRASE_HEADING.pattern + r"|(key[ _-]?)?words?|terms?|text|(full[ _-])?names?|contacts?"
    r"|词|词语|词条|词汇|关键词|名称|姓名|名字|联系人"
)
_WEIGHT_HEADING = re.compile(r"weights?|boost|score|strength|权重|权值|分数")
_INVISIBLE = re.compile("[\0\x1a\u200b\ufeff]")
_NOT_A_ROW = re.compile(r'^ *"?(# |#$|sep=|```).*$', re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_SPACED_WEIGHT = re.compile(rf".*[{HAN}] +:?{_NUMBER.pattern}")
_TOTALS = ("total", "grand total", "合计", "总计", "汇总")
_MOST_TITLE_ROWS = 8

_Row = tuple[int, list[str]]  # the line it ends on, and its cells


@dataclass(frozen=True, slots=True)
class Phrase:
    """`text` is what the transcript shows. Weight 1 is the default strength, and a negative one suppresses."""

    text: str
    weight: float = 1.0
    line: int | None = None


def read_phrases(path: str | Path) -> list[Phrase]:
    """Read one phrase a row, with an optional weight column and header row."""
    text = read_text(Path(path))
    try:
        return parse_phrases(text)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def parse_phrases(text: str) -> list[Phrase]:
    rows = _rows(text)
    header = _find_header(rows)
    if header is None:
        _refuse_unnamed_columns(rows)
        phrase_column, weight_column = 0, 1
    else:
        phrase_column, weight_column = _columns(rows[header][1])
        rows = [row for row in rows[header + 1 :] if row[1] != rows[header][1]]
    phrases = []
    for line, cells in rows:
        by_column = dict(enumerate(cells))
        phrase, weight = by_column.get(phrase_column), by_column.get(weight_column, "")
        if phrase:
            phrases.append(Phrase(phrase, _weight(weight, line), line))
        elif weight:
            raise InputError(f'line {line}: "{weight}" stands in the weight column, with no phrase beside it')
    return phrases[:-1] if _ends_in_a_total(phrases) else phrases


def _ends_in_a_total(phrases: list[Phrase]) -> bool:
    """Spreadsheets offer to add one."""
    return len(phrases) > 2 and phrases[-1].text.lower() in _TOTALS and phrases[-1].weight != 1


def _rows(text: str) -> list[_Row]:
    """The rows that hold something, without comments or empty columns at either side."""
    text = _INVISIBLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    text = _NOT_A_ROW.sub("", text)
    unquoted = re.sub(r'"[^"\n]*"', "", text).split("\n")
    delimiter = max(_DELIMITERS, key=lambda mark: sum(mark in line for line in unquoted))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows: list[_Row] = []
    try:
        for cells in reader:
            if any(cell.strip().count("\n") > 1 for cell in cells):
                raise csv.Error("a quotation mark opens a cell that runs over several lines")
            rows.append((reader.line_num, [" ".join(cell.split()) for cell in cells]))
    except csv.Error as error:
        raise InputError(f"line {rows[-1][0] + 1 if rows else 1}: {error}") from None
    used = [column for _, cells in rows for column, cell in enumerate(cells) if cell]
    first, end = min(used, default=0), max(used, default=0) + 1
    return [(line, cells[first:end]) for line, cells in rows if any(cells)]


def _heading(cell: str) -> str:
    """The cell without case or a note in brackets: "Weight (optional)" is "weight"."""
    return re.sub(r"[(（].*|[*:： ]+$", "", cell).strip().lower()


def _find_header(rows: list[_Row]) -> int | None:
    """Which row names the columns. Rows above it are titles."""
    for index, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        headings = [_heading(cell) for cell in cells if cell]
        if any(map(_NUMBER.fullmatch, headings)):
            break
        # Further down a plain list, "name" or "score" is just a word.
        known = _PHRASE_HEADING if index == 0 or len(headings) > 1 else _SURE_PHRASE_HEADING
        if any(map(known.fullmatch, headings)) or any(map(_WEIGHT_HEADING.fullmatch, headings[1:])):
            return index
    return None


def _columns(header: list[str]) -> tuple[int, int]:
    """The phrase column and the weight column. A second column is the weights unless it has some other heading."""
    headings = [_heading(cell) for cell in header]
    phrase = next((column for column, name in enumerate(headings) if _PHRASE_HEADING.fullmatch(name)), 0)
    weight = next((column for column, name in enumerate(headings) if _WEIGHT_HEADING.fullmatch(name)), None)
    if weight is None:
        return phrase, -1 if any(headings[phrase + 1 :]) else phrase + 1
    return phrase, weight


def _refuse_unnamed_columns(rows: list[_Row]) -> None:
    if len(rows) > 1 and _WEIGHT_HEADING.fullmatch(_heading(rows[0][1][0])) and _NUMBER.fullmatch(rows[1][1][0]):
        raise InputError(f"line {rows[0][0]}: the header names a weight column, but no phrase column")
    for line, cells in rows:
        if any(cells[2:]):
            raise InputError(
                f"line {line}: more than two columns; put one phrase on a row, or head the columns phrase and weight"
            )
    if rows and all(len(cells) == 1 and _SPACED_WEIGHT.fullmatch(cells[0]) for _, cells in rows):
        line, (text,) = rows[0]
        raise InputError(
            f'line {line}: "{text}" may end in a weight; put a comma before it, or add ",1" if it is part of the phrase'
        )


def _weight(cell: str, line: int) -> float:
    number = unicodedata.normalize("NFKC", cell).replace("−", "-").lstrip("'").lower()
    if not number:
        return 1.0
    if not _NUMBER.fullmatch(number):
        raise InputError(
            f'line {line}: the weight "{cell}" is not a number; quote a phrase that holds a separator, '
            'and head the columns "phrase" and "weight"'
        )
    return float(number.replace(",", "."))
