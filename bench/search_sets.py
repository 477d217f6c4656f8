"""What the search benchmarks share: their options, and test sets with the encoder's work done once."""

import argparse
import pickle
import random
from dataclasses import dataclass
from pathlib import Path

from voxlane import Transcriber
from voxlane.evaluation.manifest import read_manifest
from voxlane.evaluation.scoring import Score, score
from voxlane.lm import build
from voxlane.lm.target import Target
from voxlane.lm.tuning import examples_of
from voxlane.search.phrases import read_phrases
from voxlane.transcript import join_words

TINY_MANDARIN = Path(__file__).parents[1] / "tests/data/wenet-models/tiny-mandarin"
LIBRISPEECH = ("librispeech-clean", "librispeech-other")


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of test sets")
    parser.add_argument("language", choices=["zh", "en"])
    parser.add_argument("--states", type=Path, help="a folder in which to keep encoder states between runs")
    return parser.parse_args()


@dataclass
class Utterance:
    text: str
    hotwords: tuple
    speech: list
    log_probs: list


class Sets:
    def __init__(self, arguments):
        self.data, self._states = arguments.data, arguments.states
        self._transcriber = Transcriber(TINY_MANDARIN if arguments.language == "zh" else "en", punct=False, threads=1)
        self.model = self._transcriber.model
        self.target = Target.of(self.model.folder)

    def load(self, *names):
        """Rows without a list of their own get the set's hotwords.txt, if it has one."""
        utterances = []
        for name in names:
            rows = read_manifest(self.data / name / "manifest.jsonl")
            listed = self.data / Path(name).parts[0] / "hotwords.txt"
            shared = tuple(phrase.text for phrase in read_phrases(listed)) if listed.exists() else ()
            for row, speech in zip(rows, self._encode(name, rows), strict=True):
                for one in examples_of(row, speech):
                    log_probs = [self.model.log_probs(part.states) for part in one.speech]
                    utterances.append(Utterance(one.text, one.hotwords or shared, one.speech, log_probs))
        return utterances

    def ngrams(self, text, **recipe):
        return build.estimate(build.Recipe(texts=[self.data / text], **recipe), self.target, lambda message: None)

    def lm(self, text, **recipe):
        return build.compile_model(*self.ngrams(text, **recipe), self.target)

    def rare_words(self, count, utterances, seed=0):
        """English words that none of the utterances holds."""
        said = {word for utterance in utterances for word in utterance.text.split()}
        words = (self.data / "text/en-rare-words.txt").read_text().lower().split()
        return tuple(random.Random(seed).sample([word for word in words if word not in said], count))

    def score(self, utterances, texts):
        scores = (
            score(utterance.text, text, self.model.language, utterance.hotwords)
            for utterance, text in zip(utterances, texts, strict=True)
        )
        return sum(scores, Score())

    def _encode(self, name, rows):
        kept = self._states and self._states / f"{name.replace('/', '-')}.pkl"
        if kept and kept.exists():
            return pickle.loads(kept.read_bytes())
        encoded = [self._transcriber.encode(row.audio) for row in rows]
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(pickle.dumps(encoded))
        return encoded


def transcribe(decoder, utterances, hotwords=None):
    """`hotwords` is one list for every row, or None for each row's own. A list is compiled when it changes."""
    texts, listed, bias = [], None, None
    for utterance in utterances:
        wanted = utterance.hotwords if hotwords is None else hotwords
        if wanted is not listed:
            listed, bias = wanted, decoder.bias(wanted)
        words = []
        for speech, log_probs in zip(utterance.speech, utterance.log_probs, strict=True):
            words += decoder.words(decoder.choose(decoder.search(log_probs, bias), speech.states), speech, bias)[0]
        texts.append(join_words(word.word for word in words))
    return texts
