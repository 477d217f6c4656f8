import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxlane import InputError
from voxlane.evaluation.comparison import read_other
from voxlane.evaluation.manifest import read_manifest
from voxlane.evaluation.scoring import score


@pytest.mark.parametrize(
    ("reference", "hypothesis", "language"),
    [
        ("Hello, World! It’s 21.", "hello world it's twenty one", "en"),
        ("车长4.2米，打开APP。", "车 长 四 点 二 米 打 开 app", "zh"),
    ],
)
def test_case_punctuation_and_number_format_are_not_errors(reference, hypothesis, language):
    assert score(reference, hypothesis, language).errors == 0


def test_errors_are_split_by_kind_and_by_hotword():
    result = score(
        "book a tail lift for the docks at noon",
        "book tail lift for the ducks at noon drayage",
        "en",
        ["Tail lift", "docks", "drayage"],
    )
    assert (result.tokens, result.substitutions, result.deletions, result.insertions) == (9, 1, 1, 1)
    assert (result.hotword_recall, result.hotword_precision) == (0.5, 0.5)
    assert (result.hotword_error_rate, result.other_error_rate) == (2 / 3, 1 / 6)


def test_text_where_nothing_was_said_is_an_error():
    assert (score("", "", "en").error_rate, score("", "oh", "en").error_rate) == (0, 1)


@given(
    st.text(),
    st.lists(st.text(), max_size=3),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_a_manifest_gives_back_any_text(tmp_path_factory, text, hotwords, encoding, newline):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    line = json.dumps({"audio": "audio\\a.wav", "text": text, "hotwords": hotwords}, ensure_ascii=False)
    path.write_bytes(((line + newline) * 2).encode(encoding))
    assert [(r.audio, r.text, list(r.hotwords)) for r in read_manifest(path)] == [
        (path.parent / "audio/a.wav", text, hotwords)
    ] * 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.wav,hello", "one JSON object"),
        ('{"text": "hello"}', '"audio"'),
        ('{"audio": "a.wav"}', '"text"'),
        ('{"audio": "a.wav", "text": "", "hotwords": "one"}', '"hotwords"'),
        ('{"audio": "a.wav", "text": "", "segments": [3]}', '"segments"'),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "m.jsonl").write_text('{"audio": "a.wav", "text": ""}\n\n' + line)
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read_manifest(tmp_path / "m.jsonl")


def test_a_vendors_rows_are_matched_by_the_end_of_their_path(tmp_path):
    def write(name, *paths):
        (tmp_path / name).write_text("".join(json.dumps({"audio": path, "text": path}) + "\n" for path in paths))
        return tmp_path / name

    rows = read_manifest(write("ours", "may/1.wav", "june/1.wav"))
    assert list(read_other(write("a", "x/june/1.mp3", "x/may/1.mp3"), rows).values()) == ["x/may/1.mp3", "x/june/1.mp3"]
    with pytest.raises(InputError, match="several"):
        read_other(write("b", "x/1.wav", "y/1.wav"), rows)
    with pytest.raises(InputError, match=r"no row for 1\.wav"):
        read_other(write("c", "2.wav"), rows)
