"""What the search should find, worked out the slow and obvious way, with strings and dictionaries."""

import itertools
import math
from functools import cache

import numpy as np

from voxlane.lm.word_graph import UNKNOWN_WORD_PROBABILITY
from voxlane.search.paths import ANOTHER_CLAUSE


def ctc_scores(log_probs, blank):
    """Every unit sequence's log-probability, summed over every alignment."""
    totals = {}
    for alignment in itertools.product(range(log_probs.shape[1]), repeat=len(log_probs)):
        units = tuple(unit for unit, _ in itertools.groupby(alignment) if unit != blank)
        score = sum(float(frame[unit]) for frame, unit in zip(log_probs, alignment, strict=True))
        totals[units] = np.logaddexp(totals.get(units, -np.inf), score)
    return totals


def pattern(units, ids):
    return f" {' '.join(''.join(units.letters[unit] for unit in ids).split())} "


def hotword_gains(text, bonuses, whole=True):
    """At each place the longest phrase that ends there counts, and cancels what it holds of the other sign."""
    total = 0.0
    for end in range(len(text) + whole):
        if ending := [phrase for phrase in bonuses if text[:end].endswith(phrase)]:
            phrase = max(ending, key=len)
            inside = hotword_gains(phrase, bonuses, whole=False)
            total += bonuses[phrase] - inside if bonuses[phrase] * inside < 0 else bonuses[phrase]
    return total


def ngram_table(model):
    return {
        tuple(model.words[word] for word in row): (log_prob, backoff)
        for order, level in enumerate(model.levels, 1)
        for row, log_prob, backoff in zip(model.rows(order), level.log_probs, level.backoffs, strict=True)
    }


def lm_scorer(model, speller, over, slots):
    """A function from units to their best reading, as words, unknown words, names and clause breaks."""
    units, table = speller.units, ngram_table(model)
    if over == "units":
        spellings = {spelling: (unit,) for unit, spelling in enumerate(units.spellings) if spelling}
    else:
        spellings = {word: speller.spell(word) for word in model.words[3:] if word[0] != "$"}
    counts = [1 + sum(spelling.count(unit) for spelling in spellings.values()) for unit in range(len(units.symbols))]

    def back_offs(history):
        score = 0.0
        for skip in range(len(history) + 1):
            yield history[skip:], score
            score += table.get(history[skip:], (0, 0))[1]

    def readings(history, word):
        found = [
            ((*shorter, word)[max(0, len(shorter) + 2 - model.order) :], score + table[(*shorter, word)][0])
            for shorter, score in back_offs(history)
            if (*shorter, word) in table
        ]
        return found[:1] if over == "units" else found

    def score(ids):
        def boundary(at):
            return at in (0, len(ids)) or " " in (units.letters[ids[at]][0], units.letters[ids[at - 1]][-1])

        def steps(at, history):
            for end in range(at + 1, len(ids) + 1):
                options = [(word, 0.0) for word, spelling in spellings.items() if spelling == ids[at:end]]
                if boundary(at) and boundary(end):
                    said = pattern(units, ids[at:end])
                    options += [(slot, -math.log(len(names))) for slot, names in slots.items() if said in names]
                for word, extra in options:
                    for after, gained in readings(history, word):
                        yield extra + gained + best(end, after)
                if over == "words" and all(units.letters[unit][0] != " " for unit in ids[at + 1 : end]):
                    spelled = sum(math.log(counts[unit] / sum(counts)) for unit in ids[at:end])
                    yield list(back_offs(history))[-1][1] + math.log(UNKNOWN_WORD_PROBABILITY) + spelled + best(end, ())

        opening = ("<s>",)[: model.order - 1]

        @cache
        def best(at, history):
            ending = max(gained for _, gained in readings(history, "</s>"))
            if at == len(ids):
                return ending
            anew = [ending + ANOTHER_CLAUSE + rest for rest in steps(at, opening)] if boundary(at) else []
            return max([*steps(at, history), *anew])

        return best(0, opening)

    return score
