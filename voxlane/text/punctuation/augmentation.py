"""Clean text made to look like one channel of recognised speech, differently in each epoch."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from voxlane.text.punctuation.corpus import Sentence
from voxlane.text.punctuation.labels import Mark, Pause, Token
from voxlane.text.punctuation.vocabulary import EDGE

_FILLERS = frozenset(("uh", "um", "er", "erm", "ah", "eh", "呃"))
_LONGEST_PASSAGE_SENTENCES = 16
_CLEAN_RUN_SENTENCES = 100
_SHORT_SENTENCE_TOKENS = 12
_ERROR_RATES = (0.0, 0.0, 0.0, 0.04, 0.08, 0.15)

# How often each pause is heard after each mark. No training text has times, so these are assumptions, kept broad so
# that the words can overrule a pause: people stop to think in mid-sentence, and run sentences together.
_PAUSES = (Pause.NONE, Pause.SHORT, Pause.LONG, Pause.STOP, Pause.TURN)
_PAUSE_PERCENTAGES = {
    Mark.NONE: (94.5, 3.5, 1.5, 0.35, 0.15),
    Mark.COMMA: (60, 24, 12, 2.5, 1.5),
    Mark.PERIOD: (24, 22, 20, 9, 25),
    Mark.QUESTION: (18, 17, 17, 10, 38),
}


def epoch_text(
    sentences: Sequence[Sentence], clean_share: float, rng: random.Random
) -> tuple[list[Token], list[Pause]]:
    """The tokens of one epoch and their pauses: `clean_share` of the text as it is, and the rest as speech."""
    clean: list[Token] = []
    others: list[Sentence] = []
    for at in range(0, len(sentences), _CLEAN_RUN_SENTENCES):
        run = sentences[at : at + _CLEAN_RUN_SENTENCES]
        if clean_share and rng.random() < clean_share:
            clean += [token for sentence in run for token in sentence]
        else:
            others += run
    tokens, pauses = _simulated_speech(others, rng)
    return tokens + clean, pauses + [Pause.UNKNOWN] * len(clean)


def _simulated_speech(sentences: Sequence[Sentence], rng: random.Random) -> tuple[list[Token], list[Pause]]:
    """All of `sentences` in shuffled passages, some misrecognised and some timed, with the pause after each token."""
    words = [token.text for sentence in sentences for token in sentence]
    passages = list(_passages(sentences, rng))
    rng.shuffle(passages)
    tokens: list[Token] = []
    pauses: list[Pause] = []
    is_timed = False
    for passage in passages:
        if rng.random() < 0.25:
            tokens.append(Token(EDGE))
            pauses.append(Pause.UNKNOWN)
            is_timed = rng.random() < 0.25
        if rng.random() < 0.3:
            passage = _without_fillers(passage)
        if error_rate := rng.choice(_ERROR_RATES):
            passage = misrecognised(passage, error_rate, words, rng)
        tokens += passage
        pauses += simulated_pauses(passage, rng) if is_timed else [Pause.UNKNOWN] * len(passage)
    return tokens, pauses


def misrecognised(tokens: Sequence[Token], error_rate: float, words: Sequence[str], rng: random.Random) -> list[Token]:
    """`tokens` with substitutions, deletions and insertions in the ratio 3:1:1, drawn from `words`."""
    heard: list[Token] = []
    for token in tokens:
        draw = rng.random()
        if draw >= error_rate:
            heard.append(token)
        elif draw < 0.6 * error_rate:
            heard.append(Token(rng.choice(words), token.mark))
        elif draw < 0.8 * error_rate:
            heard += [Token(rng.choice(words)), token]
        elif heard:
            heard[-1] = heard[-1]._replace(mark=max(heard[-1].mark, token.mark))
    return heard


def simulated_pauses(tokens: Sequence[Token], rng: random.Random) -> list[Pause]:
    return [rng.choices(_PAUSES, _PAUSE_PERCENTAGES[token.mark])[0] for token in tokens]


def _passages(sentences: Sequence[Sentence], rng: random.Random) -> Iterator[list[Token]]:
    at = 0
    while at < len(sentences):
        size = rng.randint(1, _LONGEST_PASSAGE_SENTENCES)
        yield [token for sentence in sentences[at : at + size] for token in sentence]
        at += size
    # One side of a call is mostly short, unrelated sentences and questions, which a corpus of speeches has few runs of.
    brisk = [s for s in sentences if len(s) <= _SHORT_SENTENCE_TOKENS * (2 if s[-1].mark == Mark.QUESTION else 1)]
    for _ in range(min(len(brisk), len(sentences) // 4) // _LONGEST_PASSAGE_SENTENCES):
        yield [token for sentence in rng.sample(brisk, _LONGEST_PASSAGE_SENTENCES) for token in sentence]


def _without_fillers(tokens: Sequence[Token]) -> list[Token]:
    """Recognisers drop most hesitations, and the commas that set them off go with them."""
    kept: list[Token] = []
    for token in tokens:
        if token.text not in _FILLERS:
            kept.append(token)
        elif kept and not kept[-1].mark.ends_sentence:
            if token.mark.ends_sentence:
                kept[-1] = kept[-1]._replace(mark=token.mark)
            elif len(kept) > 1 and not kept[-2].mark.ends_sentence:  # "Okay, um, so" keeps a comma
                kept[-1] = kept[-1]._replace(mark=Mark.NONE)
    return kept
