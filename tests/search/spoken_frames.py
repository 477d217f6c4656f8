"""A stand-in acoustic model whose encoder states are the unit scores, so that a test can say what was heard."""

from pathlib import Path
from string import ascii_lowercase

import numpy as np

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.acoustic.units import Units
from voxlane.lm import build
from voxlane.transcript import join_words

CHINESE = (*"货获拉啦搬班家加尾伟板版高栏四点二米用下单打给张章伟维李丽立吧好的车", "A", "P", "B", "▁")
ENGLISH = ("▁the", "▁cat", "▁call", "▁will", "▁i", "▁ma", "ry", "rie", "at", *ascii_lowercase, "'")


class ScriptedModel:
    frame_seconds, has_decoder, has_right_decoder, folder = 0.04, False, False, Path("no tokenizer")

    def __init__(self, language):
        symbols = CHINESE if language == "zh" else (*ENGLISH, *("▁" + letter for letter in ascii_lowercase))
        self.language, self.units = language, Units(("<blank>", *dict.fromkeys(symbols)), 0)

    def log_probs(self, states):
        return states.astype(np.float32)

    def hear(self, script, start=0.0):
        """One frame for each word of `script`: "_" is a blank, and "a/b" is a, with b as a runner-up."""
        frames = script.split()
        probabilities = np.full((len(frames), len(self.units.symbols)), 1e-9)
        for frame, choices in zip(probabilities, frames, strict=True):
            for rank, symbol in enumerate(choices.split("/")):
                frame[self.units.symbols.index("<blank>" if symbol == "_" else symbol)] = 0.25**rank
        log_probs = np.log(probabilities / probabilities.sum(axis=1, keepdims=True))
        return EncodedSpeech(1, start, start + len(frames) * self.frame_seconds, log_probs.astype(np.float16))

    def language_model(self, folder, text, **recipe):
        (folder / "text.txt").write_text(text, encoding="utf-8")
        ngrams, over = build.estimate(build.Recipe([folder / "text.txt"], **recipe), self, lambda message: None)
        return build.compile_model(ngrams, over, self)


def text_of(decoder, script, hotwords=(), slots=None):
    words, _ = decoder.decode(decoder.model.hear(script), decoder.bias(hotwords, slots))
    return join_words(word.word for word in words)
