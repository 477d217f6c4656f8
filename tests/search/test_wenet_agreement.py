"""With no language model the search is CTC prefix beam search, and finds what WeNet's finds."""

import json
import math

import numpy as np
import pytest
import torch

from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import import_model
from voxlane.search.beam import BeamSearch
from voxlane.search.graph import NO_GRAPH
from voxlane.search.pruning import Pruning
from voxlane.search.scoring import compile_scoring
from voxlane.search.weights import Weights

WENETS_PRUNING = Pruning(width=10, beam=math.inf, units=10, unit_beam=math.inf, sure_blank=1.0)


@pytest.fixture(scope="module", params=["tiny-mandarin", "random-new-layout", "random-old-layout"])
def case(request, tiny_model, tmp_path_factory):
    folder, expected = tmp_path_factory.mktemp("model") / "fp32", tiny_model.parent / "expected"
    import_model(tiny_model.parent / request.param, folder, precision="fp32")
    model = AcousticModel.load(folder)
    log_probs = model.log_probs(np.load(expected / f"{request.param}.npz")["encoder_out"].astype(np.float16))
    lines = (expected / f"{request.param}.nbest.jsonl").read_text().splitlines()
    return model.units, log_probs, [json.loads(line) for line in lines]


def n_best(units, log_probs, pruning):
    search = BeamSearch(compile_scoring(units, NO_GRAPH, Weights(), {}, []), pruning)
    search.advance(log_probs)
    return search.best(10)


def test_at_wenets_beam_the_n_best_are_wenets(case):
    units, log_probs, expected = case
    # WeNet reads only each frame's ten best, blank among them.
    tenth = np.sort(log_probs, axis=1)[:, [-10]]
    found = n_best(units, np.where(log_probs >= tenth, log_probs, -np.inf), WENETS_PRUNING)
    assert [one.units for one in found] == [row["ids"] for row in expected]
    assert [one.acoustic for one in found] == pytest.approx([row["ctc"] for row in expected], abs=0.01)


def test_default_pruning_finds_a_hypothesis_at_least_as_likely(case):
    units, log_probs, expected = case
    best = n_best(units, log_probs, Pruning())[0]
    lengths = [len(log_probs)], [len(best.units)]
    exact = -torch.nn.functional.ctc_loss(
        torch.from_numpy(log_probs)[:, None], torch.tensor([best.units]), *lengths, reduction="sum"
    )
    assert expected[0]["ctc"] - 0.01 <= best.acoustic <= float(exact) + 0.01
