"""The beam search, one frame at a time.

A hypothesis is a prefix of units. CTC can align one prefix to the frames in many ways, and their probabilities are
summed in two parts: `blank`, for alignments whose latest frame is a blank, and `held`, for those still holding the last
unit. The difference matters once: the same unit again is a second character (拉拉) only after a blank. This is T, the
CTC topology, applied here and not compiled into the graph.

Everything else about a hypothesis depends on its prefix alone, so it is worked out once, when the prefix is made: its
paths through the language model (paths.py) and its place in the hotword automaton (trie.py). With neither, this is
plain CTC prefix beam search.

    score  = log(blank + held) + lm_weight * best path + unit_bonus * units + gains of complete hotwords
    rank   = score + the promise of a hotword in progress
    secure = score + the threat of an unwanted phrase that may be about to end

Each frame builds the next beam from the last: every hypothesis stays as it is, then grows by each likely unit. The beam
keeps the best by rank, and always the most secure, so that promises cannot crowd out what was plainly said.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxlane.search.graph import NO_STATE
from voxlane.search.jit import kernel, step
from voxlane.search.paths import NO_UNIT, Grammar, best_score, end_paths, extend_paths
from voxlane.search.pruning import Pruning
from voxlane.search.trie import ROOT, SPACE, Trie, closing_gain, match_letter, match_unit

NO_MARK = -1

HYPOTHESIS = np.dtype(
    [
        ("key", np.uint64),  # a hash of the prefix
        ("parent_key", np.uint64),  # the same, without the last unit
        ("blank", np.float64),
        ("held", np.float64),
        ("acoustic", np.float64),  # log(blank + held)
        ("lm", np.float64),  # the best path, not weighted
        ("gains", np.float64),
        ("score", np.float64),
        ("rank", np.float64),
        ("secure", np.float64),
        ("unit", np.int32),  # the last
        ("length", np.int32),
        ("hotword_node", np.int32),
        ("path_count", np.int32),
        ("mark", np.int32),  # the latest mark of its likeliest alignment
        ("pending", np.int32),  # what this frame adds to that alignment: NOTHING, HOLDS or OPENS
    ]
)
NOTHING, HOLDS, OPENS = range(3)
# One frame in which an alignment is not blank. Marks link backwards, and hypotheses share their common past.
MARK = np.dtype(
    [("previous", np.int32), ("unit", np.int32), ("frame", np.int32), ("opens", np.int32), ("log_prob", np.float32)]
)
TALLY = np.dtype(
    [
        ("frame", np.int64),
        ("marks", np.int64),
        ("size", np.int64),  # of the beam
        ("next_size", np.int64),
        ("lead", np.float64),  # the best secure score in the next beam
        ("floor", np.float64),  # the rank that a newcomer to it must beat
    ]
)
CANDIDATE = np.dtype([("unit", np.int32), ("log_prob", np.float32)])


class Scoring(NamedTuple):
    """What a request adds to the acoustic scores."""

    grammar: Grammar
    hotwords: Trie
    blank: int
    lm_weight: float
    unit_bonus: float
    reach: float  # the most that hotwords can add to a rank in one unit


class State(NamedTuple):
    """All that is carried from one chunk to the next, and scratch space."""

    tally: NDArray[Any]  # [1] of TALLY
    beam: NDArray[Any]  # [width] of HYPOTHESIS, best rank first
    paths: NDArray[Any]  # [width, paths] of PATH
    marks: NDArray[Any]  # of MARK
    next_beam: NDArray[Any]  # [width + 1]: the spare row is where a newcomer is put together
    next_paths: NDArray[Any]  # [width + 1, paths]
    order: NDArray[np.int64]  # [width + 1], rows of next_beam, best rank first, then the free ones
    parents: NDArray[np.int64]  # [width], where in the beam each hypothesis's parent is, or -1
    grown: NDArray[np.bool_]  # [units], by which the hypothesis in hand is in the beam already
    candidates: NDArray[Any]  # [units tried in a frame] of CANDIDATE
    stack: NDArray[Any]


@step
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@step
def _longer_key(key: np.uint64, unit: int) -> np.uint64:
    """Prefixes are compared by 64-bit hash, since one that is pruned and made again must still know its children."""
    mixed = (key + np.uint64(unit + 1)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


@step
def _highest(frame: NDArray[np.float32]) -> float:
    highest = frame[0]
    for log_prob in frame:
        if log_prob > highest:
            highest = log_prob
    return float(highest)


@step
def _likely_units(state: State, frame: NDArray[np.float32], blank: int, unit_beam: float) -> int:
    """Fill `state.candidates` with the frame's best units, best first. Return how many."""
    candidates = state.candidates
    count, floor = 0, _highest(frame) - unit_beam
    for unit in range(len(frame)):
        if frame[unit] <= floor or unit == blank:
            continue
        count = min(count + 1, len(candidates))
        row = count - 1
        while row and candidates[row - 1]["log_prob"] < frame[unit]:
            candidates[row] = candidates[row - 1]
            row -= 1
        candidates[row]["unit"], candidates[row]["log_prob"] = unit, frame[unit]
        if count == len(candidates):
            floor = candidates[count - 1]["log_prob"]
    return count


@step
def _total_up(scoring: Scoring, hypothesis: Any) -> None:
    hypothesis["score"] = (
        hypothesis["acoustic"]
        + scoring.lm_weight * hypothesis["lm"]
        + scoring.unit_bonus * hypothesis["length"]
        + hypothesis["gains"]
    )
    node = scoring.hotwords.nodes[hypothesis["hotword_node"]]
    hypothesis["rank"], hypothesis["secure"] = (
        hypothesis["score"] + node["promise"],
        hypothesis["score"] + node["threat"],
    )


@step
def _admit(state: State, pruning: Pruning) -> None:
    """Put the hypothesis in the spare row into the next beam if it is good enough, and raise the floor."""
    tally, order, pool = state.tally[0], state.order, state.next_beam
    place = tally["next_size"]
    row = order[place]
    if not pool[row]["rank"] > tally["floor"]:
        return
    tally["lead"] = max(tally["lead"], pool[row]["secure"])
    while place and pool[order[place - 1]]["rank"] < pool[row]["rank"]:
        order[place] = order[place - 1]
        place -= 1
    order[place] = row

    width = len(state.beam)
    if tally["next_size"] < width:
        tally["next_size"] += 1
    elif pool[order[width]]["secure"] == tally["lead"]:
        order[width - 1], order[width] = order[width], order[width - 1]
    tally["floor"] = tally["lead"] - pruning.beam
    if tally["next_size"] == width:
        tally["floor"] = min(tally["lead"], max(tally["floor"], pool[order[width - 1]]["rank"]))


@step
def _find_parents(state: State) -> None:
    size = state.tally[0]["size"]
    for index in range(size):
        state.parents[index] = -1
        for other in range(size):
            if state.beam[other]["key"] == state.beam[index]["parent_key"]:
                state.parents[index] = other


@step
def _before_opening(hypothesis: Any, unit: int) -> float:
    """The alignments of `hypothesis` after which `unit` is a new one."""
    score: float = hypothesis["blank"] if unit == hypothesis["unit"] else hypothesis["acoustic"]
    return score


@step
def _stay(state: State, scoring: Scoring, pruning: Pruning, frame: NDArray[np.float32], index: int) -> None:
    """Carry a prefix over. The frame is a blank, holds its last unit, or opens that unit after the prefix's parent."""
    old, parent = state.beam[index], state.parents[index]
    blank = old["acoustic"] + frame[scoring.blank]
    holds = old["held"] + frame[old["unit"]] if old["unit"] != NO_UNIT else -math.inf
    opens = _before_opening(state.beam[parent], old["unit"]) + frame[old["unit"]] if parent >= 0 else -math.inf

    row = state.order[state.tally[0]["next_size"]]
    state.next_beam[row] = old
    new = state.next_beam[row]
    new["blank"], new["held"] = blank, _log_add(holds, opens)
    new["acoustic"] = _log_add(new["blank"], new["held"])
    if opens > max(blank, holds):
        new["mark"], new["pending"] = state.beam[parent]["mark"], OPENS
    else:
        new["pending"] = HOLDS if holds > blank else NOTHING
    for path in range(old["path_count"]):
        state.next_paths[row, path] = state.paths[index, path]
    _total_up(scoring, new)
    _admit(state, pruning)


@step
def _grow_by(state: State, scoring: Scoring, pruning: Pruning, index: int, unit: int, log_prob: float) -> None:
    """Make the prefix that is one unit longer. The cheap scores come first: most fail before the graph is read."""
    old, tally = state.beam[index], state.tally[0]
    row = state.order[tally["next_size"]]
    new = state.next_beam[row]
    new["acoustic"] = _before_opening(old, unit) + log_prob
    new["hotword_node"], gain = match_unit(scoring.hotwords, old["hotword_node"], scoring.grammar.units, unit)
    new["gains"], new["length"], new["lm"], new["path_count"] = old["gains"] + gain, old["length"] + 1, old["lm"], 0
    _total_up(scoring, new)
    if not new["rank"] > tally["floor"]:
        return
    if scoring.grammar.graph.start != NO_STATE:
        paths, longer = state.paths[index, : old["path_count"]], state.next_paths[row]
        needed = old["lm"] - (new["rank"] - tally["floor"]) / max(scoring.lm_weight, 1e-9)
        limits = pruning.path_beam, needed
        count = extend_paths(scoring.grammar, state.stack, paths, longer, (old["unit"], unit), limits)
        if not count:
            return
        new["path_count"], new["lm"] = count, best_score(longer, count)
        _total_up(scoring, new)
    new["key"], new["parent_key"], new["unit"] = _longer_key(old["key"], unit), old["key"], unit
    new["blank"], new["held"] = -math.inf, new["acoustic"]
    new["mark"], new["pending"] = old["mark"], OPENS
    _admit(state, pruning)


@step
def _flag_children(state: State, index: int, flag: bool) -> None:
    for other in range(state.tally[0]["size"]):
        if state.parents[other] == index:
            state.grown[state.beam[other]["unit"]] = flag


@step
def _grow(state: State, scoring: Scoring, pruning: Pruning, index: int, candidates: int) -> None:
    """Try each likely unit after one prefix, but for the longer prefixes that `_stay` has counted already."""
    ceiling = state.beam[index]["rank"] + scoring.unit_bonus + scoring.reach
    _flag_children(state, index, True)
    for candidate in state.candidates[:candidates]:
        if ceiling + candidate["log_prob"] < state.tally[0]["floor"]:
            break
        if not state.grown[candidate["unit"]]:
            _grow_by(state, scoring, pruning, index, candidate["unit"], candidate["log_prob"])
    _flag_children(state, index, False)


@step
def _promote(state: State, pruning: Pruning, frame: NDArray[np.float32]) -> None:
    """Make the next beam the current one, and mark this frame in the survivors' alignments."""
    tally = state.tally[0]
    tally["size"] = 0
    for row in state.order[: tally["next_size"]]:
        survivor = state.next_beam[row]
        if survivor["rank"] < tally["lead"] - pruning.beam:
            break
        if survivor["pending"] != NOTHING:
            mark = state.marks[tally["marks"]]
            mark["previous"], mark["unit"], mark["frame"] = survivor["mark"], survivor["unit"], tally["frame"]
            mark["opens"], mark["log_prob"] = survivor["pending"] == OPENS, frame[survivor["unit"]]
            survivor["mark"] = tally["marks"]
            tally["marks"] += 1
        state.beam[tally["size"]] = survivor
        for path in range(survivor["path_count"]):
            state.paths[tally["size"], path] = state.next_paths[row, path]
        tally["size"] += 1


@step
def _pass_blank(state: State, log_prob: float) -> None:
    """Take a frame as a blank without reading its units. It still ends the held unit, which keeps 拉拉 two."""
    for hypothesis in state.beam[: state.tally[0]["size"]]:
        hypothesis["acoustic"] += log_prob
        hypothesis["rank"] += log_prob
        hypothesis["blank"], hypothesis["held"] = hypothesis["acoustic"], -math.inf


@kernel
def begin(state: State, scoring: Scoring) -> None:
    """Start from the empty prefix, at the opening of a word."""
    empty = state.beam[0]
    empty["key"], empty["held"], empty["unit"], empty["mark"] = 1, -math.inf, NO_UNIT, NO_MARK
    empty["hotword_node"], empty["path_count"] = match_letter(scoring.hotwords, ROOT, SPACE), 1
    state.tally[0]["size"] = 1


@kernel
def advance(state: State, scoring: Scoring, pruning: Pruning, log_probs: NDArray[np.float32]) -> None:
    """Search `log_probs` [frames, units]. `state.marks` must have room for one mark a frame for the whole beam."""
    tally = state.tally[0]
    for frame in log_probs:
        if frame[scoring.blank] > pruning.sure_blank:
            _pass_blank(state, frame[scoring.blank])
        else:
            tally["next_size"], tally["lead"], tally["floor"] = 0, -math.inf, -math.inf
            _find_parents(state)
            for index in range(tally["size"]):
                _stay(state, scoring, pruning, frame, index)
            candidates = _likely_units(state, frame, scoring.blank, pruning.unit_beam)
            for index in range(tally["size"]):
                _grow(state, scoring, pruning, index, candidates)
            _promote(state, pruning, frame)
        tally["frame"] += 1


@kernel
def conclude(state: State, scoring: Scoring, ended: NDArray[Any]) -> None:
    """Copy the beam to `ended`, scored as if the speech stopped here. The search itself can go on."""
    for index in range(len(ended)):
        ended[index] = state.beam[index]
        hypothesis = ended[index]
        hypothesis["gains"] += closing_gain(scoring.hotwords, hypothesis["hotword_node"])
        if scoring.grammar.graph.start != NO_STATE:
            _, hypothesis["lm"] = end_paths(scoring.grammar, state.paths[index, : hypothesis["path_count"]])
        _total_up(scoring, hypothesis)
