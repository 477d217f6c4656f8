"""The example in examples/freight, with the tiny Mandarin model, from the command line and from Python."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from voxlane import Transcriber, read_phrases
from voxlane.cli.lm import lm
from voxlane.errors import ModelError

FREIGHT = Path(__file__).parents[2] / "examples" / "freight"
SAID = "货拉拉搬家又快又好我们明天上午在北京见面"


def lm_build(model, *arguments):
    return CliRunner().invoke(lm, ["build", "--model", *map(str, (model, *arguments))], catch_exceptions=False).stdout


def dev_set(folder, audio, text):
    (folder / "dev.jsonl").write_text(json.dumps({"audio": str(audio), "text": text}))
    return folder / "dev.jsonl"


@pytest.fixture(scope="module")
def freight(tiny_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("freight") / "lm"
    assert "with slots CONTACT" in lm_build(tiny_model, "--text", FREIGHT / "text.txt", "--out", out)
    return Transcriber(tiny_model, lm=out, punct=False, threads=4)


def test_the_company_name_comes_out_right(freight, tiny_model, speech_wav):
    hotwords, contacts = read_phrases(FREIGHT / "hotwords.csv"), read_phrases(FREIGHT / "contacts.txt")
    transcript = freight.transcribe(speech_wav, hotwords=hotwords, slots={"CONTACT": contacts})
    assert "货拉拉" not in Transcriber(tiny_model, punct=False).transcribe(speech_wav).text
    assert transcript.text == SAID
    assert [hit.phrase for hit in transcript.hotwords] == ["货拉拉", "搬家"]
    assert transcript.warnings == ()


def test_concurrent_requests_with_different_lists_give_what_each_gives_alone(freight, speech_wav):
    lists = [{}, {"获拉拉": 3}, {"班加": 3}, {"北京": -2}, {"名天": 3, "建面": 3}]

    def transcribe(hotwords):
        return freight.transcribe(speech_wav, hotwords=hotwords)

    alone = [transcribe(hotwords) for hotwords in lists]
    assert len({transcript.text for transcript in alone}) == len(lists)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(transcribe, lists * 8)) == alone * 8


def test_tuning_prints_both_error_rates_and_stores_the_weights(tiny_model, speech_wav, tmp_path):
    dev, out = dev_set(tmp_path, speech_wav, SAID), tmp_path / "lm"
    printed = lm_build(tiny_model, "--text", FREIGHT / "text.txt", "--dev", dev, "--out", out)
    assert "% before, 0.00% after" in printed
    assert f"language model {json.loads((out / 'lm.json').read_text())['weights']['lm']:g}," in printed


def test_a_model_that_makes_the_dev_set_worse_is_refused(tiny_model, speech_wav, tmp_path):
    # The reference is what the model hears unaided, and the ARPA file all but forbids those characters.
    heard = Transcriber(tiny_model, punct=False).transcribe(speech_wav).text
    unigrams = [f"-90 {character}" for character in set(heard)] + ["-1 </s>", "-1 伤", "-1 五", "-1 面"]
    arpa = "\n".join(["\\data\\", f"ngram 1={len(unigrams)}", "\\1-grams:", *unigrams, "\\end\\"])
    (tmp_path / "bad.arpa").write_text(arpa, encoding="utf-8")
    dev = dev_set(tmp_path, speech_wav, heard)
    with pytest.raises(ModelError, match="makes the dev set worse"):
        lm_build(tiny_model, "--arpa", tmp_path / "bad.arpa", "--dev", dev, "--out", tmp_path / "lm")
    assert not (tmp_path / "lm").exists()


def test_a_written_arpa_file_builds_the_same_graph(tiny_model, tmp_path):
    arpa = tmp_path / "freight.arpa"
    first = lm_build(tiny_model, "--text", FREIGHT / "text.txt", "--write-arpa", arpa, "--out", tmp_path / "lm")
    labels = (tmp_path / "lm" / "labels.npy").read_bytes()
    assert lm_build(tiny_model, "--arpa", arpa, "--out", tmp_path / "lm") == first
    assert (tmp_path / "lm" / "labels.npy").read_bytes() == labels
