import gzip
import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxlane.errors import InputError
from voxlane.lm import kneser_ney
from voxlane.lm.arpa import read_arpa, write_arpa
from voxlane.lm.mixing import interpolate
from voxlane.lm.ngrams import BEGIN, END, SPECIAL_WORDS
from voxlane.lm.pruning import prune

texts = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=6), min_size=1, max_size=12)
orders = st.integers(1, 5)

ARPA = """made by some tool
\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99 <s> -0.5
-0.5 </s>
-0.4 HELLO -0.2
-0.6 $Contact

\\2-grams:
-0.1 <s> HELLO
-0.3 HELLO $Contact

\\end\\
"""


def trained(clauses, order):
    words = [*SPECIAL_WORDS, *sorted({word for clause in clauses for word in clause})]
    tokens = [token for clause in clauses for token in (BEGIN, *map(words.index, clause), END)]
    return kneser_ney.train(words, np.array(tokens, np.int32), order)


def zipf_text(seed, clauses=1500):
    rng = random.Random(seed)
    words, weights = [f"w{rank}" for rank in range(2000)], [1 / (1 + rank) for rank in range(2000)]
    return [rng.choices(words, weights, k=rng.randint(1, 8)) for _ in range(clauses)]


def ids(model, words):
    return [model.words.index(word) if word in model.words else 0 for word in words]


def probability(model, *words):
    return math.exp(model.log_probs(np.array([ids(model, words)], np.int32))[0])


def log10_probs(model, clause):
    words = ["<s>", *clause, "</s>"]
    return [math.log10(probability(model, *words[:end])) for end in range(2, len(words) + 1)]


def assert_normalised(model):
    for history in [[], *(row for order in range(1, model.order) for row in model.rows(order).tolist())]:
        rows = np.array([[*history, word] for word in range(len(model.words))], np.int32)
        assert np.exp(model.log_probs(rows)).sum() == pytest.approx(1, abs=1e-6)


@settings(max_examples=40)
@given(texts, texts, orders, orders, st.integers(1, 60))
def test_probabilities_sum_to_one_after_training_pruning_and_mixing(text, other, order, other_order, size):
    model = trained(text, order)
    assert_normalised(model)
    pruned = prune(model, size)
    assert pruned.size <= max(size, len(model.words))
    assert_normalised(pruned)
    assert_normalised(interpolate([pruned, trained([[*clause, "z"] for clause in other], other_order)], [0.7, 0.3]))


def test_a_bigram_model_follows_the_textbook_formula():
    text = zipf_text(0)
    bigrams = Counter(pair for clause in text for pair in zip(["<s>", *clause], [*clause, "</s>"], strict=True))
    unigrams = Counter(word for _, word in bigrams)
    model = trained(text, 2)

    def smoothed(counts, among, word, lower):
        n = Counter(counts.values())
        discount = {0: 0} | {k: k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)}
        spare = sum(discount[min(count, 3)] for count in among.values())
        return (among[word] - discount[min(among[word], 3)] + spare * lower) / among.total()

    for first, second in [("w0", "w1"), ("<s>", "w3"), ("w2", "</s>"), ("w40", "w70"), ("w1", "<unk>")]:
        after = Counter({pair[1]: count for pair, count in bigrams.items() if pair[0] == first})
        unigram = smoothed(unigrams, unigrams, second, 1 / (len(model.words) - 1))
        assert probability(model, first, second) == pytest.approx(smoothed(bigrams, after, second, unigram))


def test_pruning_keeps_the_ngram_that_back_off_would_get_most_wrong():
    model = trained(zipf_text(1) + [["hong", "kong"]] * 30, 3)
    pruned = prune(model, len(model.words) + 50)
    assert probability(pruned, "<s>", "hong", "kong") == pytest.approx(probability(model, "<s>", "hong", "kong"))


def test_a_mixture_gives_the_weighted_mean():
    first, second = trained([list("abc"), list("abd")], 3), trained([list("abd"), list("xb")], 2)
    mixed = interpolate([first, second], [3, 1])
    assert probability(mixed, *"abd") == pytest.approx(
        0.75 * probability(first, *"abd") + 0.25 * probability(second, *"bd")
    )
    assert probability(mixed, *"abc") == pytest.approx(0.75 * probability(first, *"abc"))


@settings(max_examples=25)
@given(texts, orders, st.sampled_from(["lm.arpa", "lm.arpa.gz"]))
def test_arpa_round_trip(tmp_path_factory, text, order, name):
    model, path = trained(text, order), tmp_path_factory.mktemp("arpa") / name
    write_arpa(model, path)
    read = read_arpa(path)
    assert read.words == model.words
    for written, got in zip(model.levels, read.levels, strict=True):
        assert got.keys.tolist() == written.keys.tolist()
        assert got.log_probs == pytest.approx(written.log_probs, abs=1e-5)
        assert got.backoffs == pytest.approx(written.backoffs, abs=1e-5)


@pytest.mark.parametrize("order", [2, 3, 5])
def test_probabilities_agree_with_kenlm(tmp_path, order):
    kenlm = pytest.importorskip("kenlm")
    write_arpa(trained(zipf_text(2), order), tmp_path / "lm.arpa")
    theirs, ours = kenlm.Model(str(tmp_path / "lm.arpa")), read_arpa(tmp_path / "lm.arpa")
    for clause in zipf_text(2, 50) + zipf_text(3, 100):
        expected = [score for score, _, _ in theirs.full_scores(" ".join(clause))]
        assert log10_probs(ours, clause) == pytest.approx(expected, abs=1e-4)


def test_arpa_from_other_tools_is_read_whatever_its_case_spacing_and_line_ends(tmp_path):
    (tmp_path / "lm.gz").write_bytes(gzip.compress(ARPA.replace("\n", "\r\n").encode("utf-8-sig")))
    model = read_arpa(tmp_path / "lm.gz")
    assert model.words == (*SPECIAL_WORDS, "hello", "$CONTACT")
    assert log10_probs(model, ["hello", "$CONTACT"]) == pytest.approx([-0.1, -0.3, -0.5])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "not a whole ARPA file"),
        ("ngram 2=2", "ngram 2=3", "has 2 2-grams"),
        ("ngram 2=2", "", "do not match"),
        ("-0.1 <s> HELLO", "-0.1 <s> BYE", "line 13: 'BYE' is not among"),
        ("-0.1 <s> HELLO", "-0.1 <s>", "line 13: expected"),
        ("-0.4 HELLO", "nan HELLO", "line 9: the scores are not"),
        ("</s>", "end", "no </s>"),
    ],
)
def test_a_damaged_arpa_file_is_refused_with_the_cause(tmp_path, old, new, message):
    (tmp_path / "lm.arpa").write_text(ARPA.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_arpa(tmp_path / "lm.arpa")
