import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxlane.errors import InputError
from voxlane.search.phrases import Phrase, parse_phrases, read_phrases
from voxlane.textfile import read_text


def pairs(phrases):
    return [(phrase.text, phrase.weight) for phrase in phrases]


@pytest.mark.parametrize(
    "text",
    [
        "尾板,1.5\n4.2米\n班加,-1\n",
        "尾板\t1.5\r\n4.2米\t\r\n班加\t-1",
        "尾板;1,5\r4.2米;\r班加;−1\r",
        "尾板，１.５\n4.2米\n班加，-1\n",
        'sep=,\n"尾板","1,5"\n\n,\n"4.2米",""\n 班加 , -1 \n',
        "热词,权重\n尾板,1.5\n4.2米,\n班加,-1\n合计,0.5\n",
        "Our list,,\n,,\nID,Weight (optional),Phrase\n1,1.5,尾板\n2,,4.2米\n3,-1,班加\n",
        "# freight, 2 lists\n,尾板,1.5,\n,4.2米,,\n,班加,-1,\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(text):
    assert pairs(parse_phrases(text)) == [("尾板", 1.5), ("4.2米", 1), ("班加", -1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("phrase", ["尾板", "高栏", "张伟", "一手店", "APP下单"])
def test_a_list_of_one_phrase_is_read_in_any_encoding(tmp_path, encoding, phrase):
    (tmp_path / "list.csv").write_bytes(f"{phrase}\r\n".encode(encoding))
    assert read_phrases(tmp_path / "list.csv") == [Phrase(phrase, 1, 1)]


def test_western_names_are_not_taken_for_chinese(tmp_path):
    (tmp_path / "list.csv").write_bytes("Müller\n".encode("cp1252"))
    assert read_text(tmp_path / "list.csv") == "Müller\n"


def test_words_that_could_be_headings_are_phrases_further_down():
    assert pairs(parse_phrases("alpha\nname\nscore\n")) == [("alpha", 1), ("name", 1), ("score", 1)]


def test_one_semicolon_in_a_phrase_does_not_change_the_separator():
    assert pairs(parse_phrases("a;b,2\nc,3\n")) == [("a;b", 2), ("c", 3)]


def test_other_columns_of_a_contact_list_are_not_weights():
    assert parse_phrases("姓名,电话\n张伟,13800000000\n") == [Phrase("张伟", 1, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("尾板\nSmith, John\n", 'line 2: the weight "John" is not a number'),
        ("尾板,高栏,平板\n", "line 1: more than two columns"),
        ("尾板 2\n高栏 3\n", "line 1: .* may end in a weight"),
        ("热词,权重\n,2\n", "line 2: .* no phrase beside it"),
        ("weight\n2\n", "line 1: .* no phrase column"),
        ("尾板,nan\n", "not a number"),
        ('尾板\n"高栏\n平板\n厢式\n', "line 2: a quotation mark"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_phrases(text)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [("list.xlsx", b"PK\x03\x04\x14\x00\x00\x00\x08\x00" * 9, "not a text file"), ("list.gz", b"plain", "gzip")],
)
def test_a_file_that_is_not_text_is_refused(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_phrases(tmp_path / name)


@given(
    st.lists(st.tuples(st.from_regex(r'[尾板A][尾板A4.,"]{0,5}', fullmatch=True), st.integers(-40, 40)), min_size=1),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_whatever_a_spreadsheet_writes_is_read_back(rows, delimiter, header):
    rows, saved = [(text, weight / 4) for text, weight in rows], io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("phrase", "weight")] * header + rows)
    assert pairs(parse_phrases(saved.getvalue())) == rows


@given(st.text('尾a1,;\t"\n\r #-.\0'))
def test_any_text_gives_phrases_or_a_message_with_a_line(text):
    try:
        assert all(phrase.text and phrase.line for phrase in parse_phrases(text))
    except InputError as error:
        assert str(error).startswith("line ")
