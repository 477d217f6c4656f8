import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.search.spoken_frames import ScriptedModel, text_of
from voxlane.errors import InputError, ModelError
from voxlane.search import patterns
from voxlane.search.beam import BeamSearch
from voxlane.search.decoder import Decoder
from voxlane.search.phrases import Phrase
from voxlane.transcript import HotwordHit, Word

ZH, EN = ScriptedModel("zh"), ScriptedModel("en")


@pytest.mark.parametrize(
    ("model", "script", "hotwords", "expected"),
    [
        (ZH, "获/货 拉 _ 拉 班/搬 加/家", [], "获拉拉班加"),
        (ZH, "获/货 拉 _ 拉 班/搬 加/家", ["货拉拉"], "货拉拉班加"),
        (ZH, "获/货 拉 拉 车", ["货拉拉"], "获拉车"),
        (ZH, "班/搬 家", {"班家": -1}, "搬家"),
        (ZH, "货 拉/啦 _ 拉/啦", {"拉": -1, "货拉拉": 1}, "货拉拉"),
        (ZH, "四 点 二 米 的 车", ["4.2米"], "4.2米的车"),
        (ZH, "用 A B/P _ P 下 单", ["APP"], "用APP下单"),
        (ZH, "用 ▁ A ▁ P ▁ B/P 下 单", ["App下单"], "用App下单"),
        (EN, "▁call ▁ma ry/rie", ["MARIE"], "call MARIE"),
        (EN, "▁call ▁m a r y/i _/e ▁the", ["Marie"], "call Marie the"),
        (EN, "▁the ▁cat/_/_/_/_/_/_/_/▁call _ ▁will", {"cat": -2, "the will": -2}, "the call will"),
        (EN, "▁the ▁cat s", {"cat": -10}, "the cats"),
        (EN, "▁the ▁cat s", ["Cat"], "the cats"),
        (EN, "▁i ▁b ▁n/▁m", ["IBM"], "IBM"),
        (EN, "▁j o z/s e", ["José"], "José"),
        (EN, "▁e m a i l", ["E-mail"], "E-mail"),
        (EN, "▁the ▁cat ▁will", ["cat", "The Cat"], "The Cat will"),
        (EN, "_/▁cat _/▁cat _", {"cat": 10}, ""),
    ],
)
def test_hotwords(model, script, hotwords, expected):
    assert text_of(Decoder(model), script, hotwords) == expected


def test_words_and_hits_have_times_from_the_start_of_the_recording():
    decoder = Decoder(ZH)
    words, hits = decoder.decode(ZH.hear("_ 好 好 _ 伟/尾 _ 板 板 _", start=10), decoder.bias(["尾板"]))
    assert words == [Word("好", 10.04, 10.12, 1.0), Word("尾板", 10.16, 10.32, pytest.approx(0.85, abs=0.01))]
    assert hits == [HotwordHit("尾板", 1, 10.16, 10.32)]


def test_the_search_and_the_best_path_give_the_same_words_for_clear_speech():
    decoder, speech = Decoder(EN), EN.hear("▁the ▁the _ ▁ma _ ry ry _ _ ▁will/▁call")
    (searched, _), (plain, _) = (decoder.decode(speech, decoder.bias(hotwords)) for hotwords in (["zzz"], []))
    assert [word.confidence for word in plain] == [1.0, 1.0, 0.8]
    assert searched == [replace(word, confidence=pytest.approx(word.confidence, abs=0.02)) for word in plain]


def test_half_matched_phrases_cannot_crowd_out_what_was_said():
    decoder = Decoder(ZH)
    decoder.pruning = decoder.pruning._replace(width=2)
    assert text_of(decoder, "好/获/货/张 的", {"获拉拉": 5, "货拉拉": 5, "张拉拉": 5}) == "好的"


def test_phrases_that_are_left_out_are_reported_with_their_line():
    phrases = [Phrase("尾板", 1, 1), Phrase("冷链车", 1, 2), Phrase("！", 1, 3), Phrase("尾板", 2, 4)]
    assert Decoder(ZH).bias(phrases).warnings == (
        'hotword "冷链车" on line 2 is ignored: the model cannot spell 冷 链',
        'hotword "！" on line 3 is ignored: it has nothing to say aloud',
        'hotword "尾板" on line 4 is ignored: hotword "尾板" on line 1 has another weight',
    )


@pytest.mark.parametrize(
    ("hotwords", "message"),
    [
        ("尾板", "give a list"),
        ([3], "must be text"),
        ({"尾板": 20}, "weights run from -10 to 10"),
        ({"尾板": float("nan")}, "has weight nan"),
        (["板" * 201], "longer than 200"),
        (["板"] * (patterns.MAX_PHRASES + 1), "too many"),
    ],
)
def test_bad_lists_are_refused(hotwords, message):
    with pytest.raises(InputError, match=message):
        Decoder(ZH).bias(hotwords)


@pytest.fixture(params=["units", "words"])
def over(request):
    if request.param == "words":
        pytest.importorskip("pywrapfst")
    return request.param


def test_a_language_model_picks_homophones_and_leaves_unknown_words_alone(tmp_path, over):
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "好的，搬家吧。\n搬家的车。\n" * 3, over=over))
    assert text_of(decoder, "班/搬 加/家 吧 好 的/单") == "搬家吧好的"
    assert text_of(decoder, "高 栏 A P _ P 的 车") == "高栏app的车"
    assert text_of(decoder, "伟/尾 版/板 车", ["尾板"]) == "尾板车"


def test_each_request_fills_a_slot_with_its_own_names(tmp_path, over):
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "打给$CONTACT吧\n好的\n" * 5, over=over))
    script = "打 给 章/张 维/伟 吧"
    assert decoder.lm.slots == ("CONTACT",)
    assert text_of(decoder, script) == "打给章维吧"
    assert text_of(decoder, script, slots={"CONTACT": ["李丽", "张伟"]}) == "打给张伟吧"
    assert text_of(decoder, script, slots={"$contact": ["张维"]}) == "打给张维吧"
    with pytest.raises(InputError, match=r"holds \$CITY; this one has CONTACT"):
        decoder.bias(slots={"CITY": ["高栏"]})


def test_a_name_takes_the_users_spelling_only_in_its_slot(tmp_path, over):
    decoder = Decoder(EN, lm=EN.language_model(tmp_path, "I will call $NAME.\n" * 5, over=over))
    assert text_of(decoder, "▁i ▁will ▁call ▁will", slots={"NAME": ["Will", "Marie"]}) == "i will call Will"


def test_chunks_make_no_difference_with_pruning_on(tmp_path, over):
    decoder = Decoder(ZH, lm=ZH.language_model(tmp_path, "打给$CONTACT吧\n货拉拉搬家\n", over=over))
    scoring = decoder.bias(["货拉拉", "高栏"], {"CONTACT": ["张伟"]}).scoring
    rng = np.random.default_rng(0)
    log_probs = np.log(rng.dirichlet(np.full(len(ZH.units.symbols), 0.1), 60) + 1e-12).astype(np.float32)
    whole, chunked = BeamSearch(scoring, decoder.pruning), BeamSearch(scoring, decoder.pruning)
    whole.advance(log_probs)
    for chunk in np.split(log_probs, [1, 1, 8, 9, 40]):
        chunked.advance(chunk)
    assert len(whole.best(10)) == 10
    assert chunked.best(10) == whole.best(10)
    with pytest.raises(ModelError, match="units a frame"):
        whole.advance(log_probs[:, 1:])


class ListeningModel(ScriptedModel):
    """Its attention decoder dislikes 货."""

    has_decoder, calls = True, 0

    def decoder_scores(self, states, hypotheses):
        self.calls += 1
        return np.array([-2.0 * units.count(self.units.symbols.index("货")) for units in hypotheses], np.float32)


def test_rescoring_settles_doubt_and_is_skipped_without_any():
    model = ListeningModel("zh")
    assert text_of(Decoder(model, rescore=False), "货/获 拉") == "货拉"
    assert text_of(Decoder(model), "货 拉") == "货拉"
    assert model.calls == 0
    assert text_of(Decoder(model), "货/获 拉") == "获拉"
    assert text_of(Decoder(model), "货/获 拉", {"货拉": 0.15}) == "货拉"


def test_the_best_path_does_not_import_numba():
    script = (
        "import sys; from tests.search.spoken_frames import *; from voxlane.search.decoder import Decoder;"
        "print(text_of(Decoder(ScriptedModel('en')), '▁the ▁cat'), 'numba' in sys.modules)"
    )
    root = __file__.rsplit("tests", 1)[0]
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root) == "the cat False\n"
