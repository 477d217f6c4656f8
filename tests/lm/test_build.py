import gzip
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.search.spoken_frames import ScriptedModel, text_of
from voxlane.acoustic.units import Units
from voxlane.errors import InputError, ModelError
from voxlane.evaluation.manifest import Row
from voxlane.lm import build
from voxlane.lm.arpa import write_arpa
from voxlane.lm.folder import LanguageModel
from voxlane.lm.speller import Speller
from voxlane.lm.tuning import Example, examples_of, tune
from voxlane.search.decoder import Decoder

ZH, EN = ScriptedModel("zh"), ScriptedModel("en")


def estimate(folder, text, model=ZH, notes=None, **recipe):
    (folder / "text.txt.gz").write_bytes(gzip.compress(text.encode()))
    return build.estimate(build.Recipe([folder / "text.txt.gz"], **recipe), model, (notes or []).append)[0]


def ngrams_of(model, order):
    return {" ".join(model.words[word] for word in row) for row in model.rows(order)}


def test_business_text_is_counted_as_it_is_spoken(tmp_path):
    notes = [None]
    model = estimate(tmp_path, "好的，4.2米的车！\r\n\r\n用APP打给$Contact_2。冷车", notes=notes, order=6)
    assert {"<s> 四 点 二 米 的", "a p p 打 给 $CONTACT_2"} <= ngrams_of(model, 6)
    assert {"<s> 好 的 </s>", "<s> <unk> 车 </s>"} <= ngrams_of(model, 4)
    assert notes[1:] == ["The model cannot write 1 of the text's words, such as 冷"]


def test_a_lexicon_keeps_words_whole_and_adds_those_the_text_lacks(tmp_path):
    pytest.importorskip("rjieba")
    model = estimate(tmp_path, "用货拉拉搬家", lexicon=["货拉拉", "高栏"])
    assert "用 货拉拉 搬家" in ngrams_of(model, 3)
    assert "高栏" in model.words


def test_business_text_is_interpolated_with_a_general_arpa_file(tmp_path):
    write_arpa(estimate(tmp_path, "高栏车\n" * 3), tmp_path / "general.arpa")
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "搬家\n" * 3, arpas=[tmp_path / "general.arpa"]))
    assert text_of(decoder, "班/搬 加/家 高 拉/栏 车") == "搬家高栏车"
    with pytest.raises(InputError, match="is a model over units"):
        estimate(tmp_path, "搬家", arpas=[tmp_path / "general.arpa"], over="words")


@pytest.mark.parametrize(
    ("text", "recipe", "message"),
    [
        (" \n，\n", {}, "has no text"),
        ("\\data\\\nngram 1=1\n\\1-grams:\n-1 搬家", {}, "give it with --arpa"),
        ("hello world", {}, "in the model's language"),
        ("搬家", {"order": 0}, "order must be"),
        ("搬家", {"text_share": 1.0}, "between 0 and 1"),
        ("搬家", {"over": "units", "lexicon": ["搬家"]}, "lexicon is for"),
    ],
)
def test_an_unusable_recipe_is_refused(tmp_path, text, recipe, message):
    with pytest.raises(InputError, match=message):
        estimate(tmp_path, text, **recipe)


def test_words_are_split_by_the_models_own_tokenizer(tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    symbols = ("<blank>", "▁", "A", "B", "▁A", "AB", "▁AB")
    tokenizer = Tokenizer(models.BPE({symbol: unit for unit, symbol in enumerate(symbols)}, [("A", "B"), ("▁", "A")]))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    assert Speller(Units(symbols, 0), tmp_path).spell("ab") == (6,)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    speller = Speller(Units(symbols, 0), tmp_path)
    assert (speller.spell("ab"), speller.spell("abc")) == ((1, 5), ())


def test_words_are_split_by_a_sentencepiece_model(tmp_path):
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    text = iter(["CALL THE CAT", "THE CAT CALLS"] * 9)
    SentencePieceTrainer.train(sentence_iterator=text, model_prefix=tmp_path / "units", vocab_size=14, minloglevel=2)
    pieces = SentencePieceProcessor(model_file=str(tmp_path / "units.model"))
    units = Units(tuple(map(pieces.id_to_piece, range(14))), 0)
    assert Speller(units, tmp_path).spell("cats") == tuple(pieces.encode("CATS"))


@pytest.fixture
def folder(tmp_path):
    build.save(ZH.language_model(tmp_path, "搬家\n" * 3), tmp_path / "lm")
    return tmp_path / "lm"


def test_a_folder_is_mapped_and_outlives_its_replacement(folder, tmp_path):
    decoder = Decoder(ZH, lm=folder)
    assert isinstance(decoder.lm.graph.labels.base, np.memmap)
    build.save(ZH.language_model(tmp_path, "班家\n" * 3), folder)
    assert text_of(decoder, "班/搬 家") == "搬家"
    assert text_of(Decoder(ZH, lm=folder), "搬/班 家") == "班家"


def test_other_files_are_never_overwritten(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a language model"):
        build.save(LanguageModel.open(folder, ZH.units), folder)
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_model_for_other_units_is_refused(folder):
    with pytest.raises(ModelError, match="another model's units"):
        LanguageModel.open(folder, replace(ZH.units, symbols=ZH.units.symbols[::-1]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "lm.json").unlink(), "not a language model folder"),
        (lambda folder: (folder / "lm.json").write_text(json.dumps({"version": 9})), "has format 9"),
        (lambda folder: (folder / "labels.npy").write_bytes((folder / "labels.npy").read_bytes()[:-9]), "damaged"),
        (lambda folder: shutil.copy(folder / "offsets.npy", folder / "targets.npy"), "do not belong together"),
    ],
)
def test_a_damaged_folder_is_refused(folder, damage, message):
    damage(folder)
    with pytest.raises(ModelError, match=message):
        LanguageModel.open(folder, ZH.units)


def test_tuning_finds_weights_that_mend_what_the_defaults_do_not(tmp_path):
    lm = EN.language_model(tmp_path, "Call Marie.\n" * 3)
    script = "▁call ▁ma ry/at/a/rie"
    tuning = tune(EN, lm, [Example([EN.hear(script)], "Call Marie!")])
    assert (tuning.before.errors, tuning.after.errors) == (1, 0)
    assert text_of(Decoder(EN, lm=lm), script) == "call mary"
    assert text_of(Decoder(EN, lm=replace(lm, weights=tuning.weights)), script) == "call marie"


def test_a_stereo_row_is_tuned_on_channel_by_channel():
    left, right = replace(EN.hear("▁the"), channel=0), EN.hear("▁cat")
    row = Row(Path("call.wav"), "cat the", ("cat",), {0: "the", 1: "cat"})
    assert [(one.text, one.speech[0].channel) for one in examples_of(row, [right, left])] == [("the", 0), ("cat", 1)]
