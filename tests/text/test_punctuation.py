import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.text.builders import said
from voxlane.cli.punct import punct
from voxlane.errors import InputError, ModelError
from voxlane.text.punctuation.corpus import parse, read_sentences
from voxlane.text.punctuation.folder import GRAPH_FILE, read_vocabulary, shipped_folder
from voxlane.text.punctuation.graph import read_graph
from voxlane.text.punctuation.labels import Case, Mark, Pause, Token
from voxlane.text.punctuation.punctuator import Punctuator
from voxlane.text.punctuation.scoring import score
from voxlane.text.punctuation.tagger import Tagger
from voxlane.text.writer import Writer

# A house style that the shipped model cannot know.
RADIO = "Truck ready zorp? Roger, wilco blip.\nDock clear zorp? Negative, hold blip.\n" * 150


def run(*arguments, stdin=None):
    return CliRunner().invoke(punct, list(map(str, arguments)), input=stdin, catch_exceptions=False).stdout


def f1(file, *options):
    return json.loads(run("eval", "--language", "en", "--json", file, *options))["overall"]["f1"]


@pytest.fixture
def radio(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "radio.txt").write_text(RADIO)
    return tmp_path / "radio.txt"


@pytest.fixture(scope="module")
def punctuators():
    return {language: Punctuator(language) for language in ("zh", "en")}


def test_text_is_labelled_in_spoken_form_with_its_lines_joined():
    assert parse("Is NASA's 4.5\nin Ohio?! Yes, OK.", "en") == [
        [
            Token("is"),
            Token("nasa's", case=Case.TITLE),
            *map(Token, ["four", "point", "five"]),
            Token("in", case=Case.LOWER),
            Token("ohio", Mark.QUESTION, Case.TITLE),
        ],
        [Token("yes", Mark.COMMA), Token("ok", Mark.PERIOD, Case.UPPER)],
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_training_text_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = "你好，请问有四米二的货车吗？\n有的，明天上午可以装货。\n" * 3
    (tmp_path / "text").write_bytes(text.replace("\n", "\r\n\r\n").encode(encoding))
    assert read_sentences(tmp_path / "text", "zh") == parse(text, "zh")


@pytest.mark.parametrize(("text", "cause"), [("", "no punct"), ("no marks here", "no punct"), ("你好。", "Chinese")])
def test_unusable_text_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "text").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_sentences(tmp_path / "text", "en")


def test_the_wrong_mark_counts_against_both_marks():
    scores = score([Mark.COMMA, Mark.PERIOD, Mark.NONE, Mark.PERIOD], [Mark.COMMA, Mark.COMMA, Mark.COMMA, Mark.NONE])
    assert (scores["comma"].precision, scores["comma"].recall, scores["period"].f1) == (1 / 3, 1, 0)
    assert scores["overall"].f1 == 1 / 3


def test_apply_prints_a_line_for_each_and_keeps_digits_and_marks():
    lines = "\ufeff你好请问门票是4.5元吗\r\n\n好的！谢谢\n"
    assert run("apply", "--language", "zh", stdin=lines) == "你好，请问门票是4.5元吗？\n\n好的！谢谢。\n"


def test_apply_names_a_line_that_is_not_utf8():
    with pytest.raises(InputError, match="line 2"):
        run("apply", "--language", "zh", stdin="好\n".encode() + "你好".encode("gbk"))


@given(st.sampled_from(["zh", "en"]), st.text() | st.text("你好吗 hiß4.5(),。"))
def test_punctuating_text_adds_only_marks_and_capitals(punctuators, language, text):
    unmarked = str.maketrans("", "", ",.?，。？")
    assert punctuators[language].punctuate_text(text).translate(unmarked).lower() == text.translate(unmarked).lower()


def test_a_known_acronym_is_in_capitals_but_a_misheard_name_is_not(punctuators):
    written = punctuators["en"].punctuate_text("adjusted ebitda rose at our warehouse in spkane")
    assert "EBITDA" in written
    assert "pkane" in written


def test_a_long_text_is_marked_alike_in_every_window(punctuators):
    sentences = "Thank you for calling. How can I help you today? "
    assert punctuators["en"].punctuate_text("thank you for calling how can i help you today " * 400) == sentences * 400


@pytest.mark.parametrize("language", ["zh", "en"])
def test_the_shipped_models_are_under_8_mb(language):
    assert sum(file.stat().st_size for file in shipped_folder(language).iterdir()) < 8e6


def test_torch_and_onnx_runtime_agree_on_the_shipped_weights():
    torch = pytest.importorskip("torch")
    from voxlane.text.punctuation.network import Network

    weights = read_graph(shipped_folder("zh") / GRAPH_FILE)
    network = Network(weights.table, [1], dropout=0.1).eval()
    network.load_layers(weights.layers)
    tokens = list("你好请问有车吗")
    features = read_vocabulary(shipped_folder("zh"), "zh").encode(["<edge>", *tokens, "<edge>"], [0] * 9)
    expected = network(torch.from_numpy(features)[:, None])[1:-1, 0].detach().numpy()
    np.testing.assert_allclose(Tagger("zh").scores(tokens, [Pause.UNKNOWN] * 7), expected, atol=1e-3)


def test_training_on_from_the_shipped_model_learns_a_new_style_and_keeps_the_old(radio, tmp_path):
    run("train", "--language", "en", radio, "--out", tmp_path / "model")
    assert f1(radio) < 0.9 < f1(radio, "--punct", tmp_path / "model")
    writer = Writer("en", punct=tmp_path / "model")
    assert writer.write(said("en", "dock clear zorp roger wilco blip")).text == "Dock clear zorp? Roger, wilco blip."
    assert writer.write(said("en", "how can i help you")).text == "How can I help you?"


@pytest.mark.parametrize("with_embeddings", [False, True])
def test_a_new_model_learns_and_is_reproducible(radio, tmp_path, with_embeddings):
    from safetensors.numpy import save_file

    words = [first + second for first in "abcdefghijklm" for second in "nopqrstuvwxyz"]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    table = np.random.default_rng(0).normal(size=(len(words), 160)).astype(np.float32)
    save_file({"bert.embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    start = ["--embeddings", tmp_path] if with_embeddings else ["--from-scratch"]
    for name in "ab":
        run("train", "--language", "en", radio, *start, "--out", tmp_path / name, "--epochs", 8)
    assert f1(radio, "--punct", tmp_path / "a") > 0.9
    assert (tmp_path / "a" / GRAPH_FILE).read_bytes() == (tmp_path / "b" / GRAPH_FILE).read_bytes()
    assert ("an" in read_vocabulary(tmp_path / "a", "en").rows) == with_embeddings


def test_training_never_writes_over_files(radio, tmp_path):
    with pytest.raises(InputError, match="already holds files"):
        run("train", "--language", "en", radio, "--out", tmp_path)
    assert list(tmp_path.iterdir()) == [radio]


def test_a_folder_that_is_not_the_right_model_is_refused_with_the_cause(tmp_path):
    with pytest.raises(ModelError, match="not a punctuation model"):
        Writer("zh", punct=tmp_path)
    with pytest.raises(ModelError, match="for zh, not en"):
        Writer("en", punct=shipped_folder("zh"))
    folder = shutil.copytree(shipped_folder("zh"), tmp_path / "copy")
    (folder / GRAPH_FILE).write_bytes(b"cut short")
    with pytest.raises(ModelError, match="damaged"):
        Writer("zh", punct=folder)
    (folder / "tagger.json").write_text('{"version": 99}')
    with pytest.raises(ModelError, match="format 99"):
        Writer("zh", punct=folder)
