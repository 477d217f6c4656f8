"""What users of other recognisers report about language models and hotwords, tried on this one."""

import random

import pytest

from tests.search.spoken_frames import ScriptedModel, text_of
from tests.sounds import EXAMPLES
from tests.text.builders import said
from voxlane import InputError, Transcriber, read_phrases, textfile
from voxlane.lm import build
from voxlane.search.decoder import Decoder
from voxlane.text.writer import Writer

ZH = ScriptedModel("zh")


def arpa(folder, *words):
    lines = [f"-1.0\t{word}" for word in ("<s>", "</s>", *words)]
    path = folder / "model.arpa"
    path.write_text("\n".join(["\\data\\", f"ngram 1={len(lines)}", "\\1-grams:", *lines, "\\end\\"]), "utf-8")
    return path


def built(path):
    return build.compile_model(*build.estimate(build.Recipe(arpas=[path]), ZH, print), ZH)


def test_an_arpa_file_too_large_to_build_is_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(textfile, "MAX_BYTES", 20)
    with pytest.raises(InputError, match="prune"):
        built(arpa(tmp_path, "货", "拉"))


@pytest.mark.parametrize("words", [("▁he", "llo", "▁wor", "ld"), ("hello", "world", "again"), ("17", "42", "99")])
def test_an_arpa_file_in_another_models_symbols_is_refused(tmp_path, words):
    with pytest.raises(InputError, match="model"):
        built(arpa(tmp_path, *words))


@pytest.mark.parametrize("over", ["units", "words"])
def test_a_language_model_of_unrelated_text_leaves_clear_speech_alone(tmp_path, over):
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "打给张伟\n打给李丽\n" * 20, over=over))
    assert text_of(decoder, "四 点 二 米 高 栏 车 用 A P _ P 下 单") == "四点二米高栏车用app下单"


@pytest.mark.parametrize("over", ["units", "words"])
def test_a_language_model_of_mixed_chinese_and_english_mends_both(tmp_path, over):
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "用APP下单搬家\n" * 20, over=over))
    assert text_of(decoder, "用 A B/P _ P 下 单 班/搬 加/家") == "用app下单搬家"


@pytest.mark.parametrize("over", ["units", "words"])
def test_a_new_word_beats_the_homophone_that_the_language_model_knows_with_no_rebuild(tmp_path, over):
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "打给张伟\n打给李丽\n好的\n" * 20, over=over))
    heard = "打 给 张/章 维/伟"
    assert [text_of(decoder, heard, hotwords) for hotwords in ([], ["章维"], [])] == [
        "打给张伟",
        "打给章维",
        "打给张伟",
    ]


@pytest.mark.parametrize("heard", ["A P _ P", "▁ A P _ P", "▁ A ▁ P ▁ P"])
def test_a_latin_hotword_is_found_however_the_model_spaces_its_letters(heard):
    assert Decoder(ZH).bias(["APP", "app下单", "ＡＢ"]).warnings == ()
    assert text_of(Decoder(ZH), f"用 {heard} 好", ["APP"]) == "用APP好"


@pytest.mark.parametrize("count", [1, 3000])
def test_hotwords_that_were_not_said_neither_shorten_nor_overwrite_what_was(spoken_transcriber, speech_wav, count):
    """Without rescoring: a list this full of false starts leaves it fewer homophones to choose from."""
    transcriber = Transcriber(spoken_transcriber.model, punct=False, itn=False, rescore=False)
    plain = transcriber.transcribe(speech_wav).text
    characters = [unit for unit in spoken_transcriber.model.units.spellings if len(unit) == 1 and not unit.isascii()]
    rng = random.Random(0)
    # Each begins as the speech does somewhere, so that the search is drawn into it.
    hotwords = [rng.choice(plain) + "".join(rng.choices(characters, k=3)) for _ in range(count)]
    assert transcriber.transcribe(speech_wav, hotwords=hotwords).text == plain


def test_mixed_speech_keeps_its_english_and_gets_digits_and_marks():
    text = Writer("zh").write(said("zh", "我用 wifi 打开 app 下单|一共三百五十元")).text
    assert all(part in text for part in ("wifi", "app", "350元。"))


def test_the_language_model_guide_does_not_make_the_result_worse(run_cli, tiny_model, speech_wav, tmp_path):
    run_cli("lm", "build", "--model", tiny_model, "--text", EXAMPLES / "freight/text.txt", "--out", tmp_path / "lm")
    texts = [Transcriber(tiny_model, lm=lm, punct=False).transcribe(speech_wav).text for lm in (None, tmp_path / "lm")]
    before, after = (sum(map(str.__ne__, text, "货拉拉搬家又快又好我们明天上午在北京见面")) for text in texts)
    assert (len(texts[1]), after < before) == (20, True)


def test_a_short_gbk_list_that_is_also_valid_utf8_is_reported_with_the_remedy(tmp_path):
    (tmp_path / "list.txt").write_bytes("纽约\r\n".encode("gbk"))
    (warning,) = Decoder(ZH).bias(read_phrases(tmp_path / "list.txt")).warnings
    assert "line 1" in warning and "UTF-8" in warning
