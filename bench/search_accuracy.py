"""Error rates with and without language models, hotwords and rescoring. Mandarin weights are tuned on the dev set."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

from search_peers import flashlight, transcribe_with
from search_sets import LIBRISPEECH, Sets, options, transcribe

from voxlane.lm.arpa import write_arpa
from voxlane.lm.tuning import Example, tune
from voxlane.search.decoder import Decoder
from voxlane.search.weights import Weights

FREIGHT_TEXT = Path(__file__).resolve().parents[1] / "examples/freight/text.txt"


def report(sets, label, utterances, texts):
    total = sets.score(utterances, texts)
    line = f"{label:58} errors {total.errors:4}  rate {total.error_rate:6.2%}"
    if total.hotword_recall is not None:
        line += f"  listed {total.hotword_error_rate:6.2%}  other {total.other_error_rate:6.2%}"
        line += f"  recall {total.hotword_recall:.3f}"
    print(line, flush=True)


def run(sets, label, utterances, lm=None, hotwords=(), rescore=False):
    """`hotwords` None gives each row its own list."""
    report(sets, label, utterances, transcribe(Decoder(sets.model, lm=lm, rescore=rescore), utterances, hotwords))


def mandarin(sets):
    dev, test = sets.load("zh-booking/dev"), sets.load("zh-booking/test")
    examples = [Example(one.speech, one.text) for one in dev]
    run(sets, "best path", test)
    run(sets, "rescoring", test, rescore=True)
    run(sets, "hotwords, rescoring", test, hotwords=None, rescore=True)
    for over in ("units", "words"):
        lm = sets.lm("zh-booking/lm.txt", over=over)
        tuning, first_pass = (tune(sets.model, lm, examples, rescore=rescore) for rescore in (True, False))
        tuned = replace(lm, weights=tuning.weights)
        print(f"Over {over}: dev {tuning.before.error_rate:.2%} to {tuning.after.error_rate:.2%}, {tuning.weights}")
        run(sets, f"  LM alone, tuned to weight {first_pass.weights.lm}", test, replace(lm, weights=first_pass.weights))
        run(sets, "  tuned LM, rescoring", test, tuned, rescore=True)
        run(sets, "  tuned LM, hotwords, rescoring", test, tuned, None, rescore=True)
        run(sets, "  default weights, rescoring", test, lm, rescore=True)
        for text in ("text/zh-news.txt", FREIGHT_TEXT):
            run(sets, f"  default weights, rescoring, {Path(text).name}", test, sets.lm(text, over=over), rescore=True)

    with tempfile.TemporaryDirectory() as scratch:
        write_arpa(sets.ngrams("zh-booking/lm.txt")[0], Path(scratch, "lm.arpa"))
        peers = {weight: flashlight(sets.model.units, Path(scratch, "lm.arpa"), weight) for weight in (1.5, 2, 2.5, 3)}
    best = min(peers, key=lambda weight: sets.score(dev, transcribe_with(peers[weight], dev)).errors)
    report(sets, f"Flashlight, the same 5-gram, weight {best} from dev", test, transcribe_with(peers[best], test))
    # Flashlight weighs base-10 logs.
    same = replace(sets.lm("zh-booking/lm.txt"), weights=Weights(lm=best / math.log(10)))
    run(sets, "LM alone, at Flashlight's weight", test, same)


def english(sets):
    books, calls, an4, noise = (sets.load(*names) for names in (LIBRISPEECH, ["calls"], ["an4"], ["noise"]))
    irrelevant = sets.rare_words(5_000, books)
    run(sets, "LibriSpeech: best path", books)
    run(sets, "LibriSpeech: each row's list", books, hotwords=None)
    for seed in range(3):
        run(sets, f"LibriSpeech: 5,000 irrelevant, draw {seed}", books, hotwords=sets.rare_words(5_000, books, seed))
    run(sets, "calls: best path", calls)
    run(sets, "an4: best path", an4)
    run(sets, "noise: 5,000 irrelevant", noise, hotwords=irrelevant)
    for over in ("words", "units"):
        print(f"Over {over}, default weights:")
        lm = sets.lm("text/en-librispeech.txt.gz", over=over)
        run(sets, "  LibriSpeech: LM", books, lm)
        run(sets, "  LibriSpeech: LM, each row's list", books, lm, None)
        run(sets, "  LibriSpeech: LM, 5,000 irrelevant", books, lm, irrelevant)
        run(sets, "  noise: LM, 5,000 irrelevant", noise, lm, irrelevant)
        run(sets, "  calls: the LibriSpeech LM", calls, lm)
        run(sets, "  an4: the LibriSpeech LM", an4, lm)
        run(sets, "  calls: an LM of typed banking questions", calls, sets.lm("text/en-banking.txt", over=over))
        own = sets.lm("an4/lm.txt", over=over)
        run(sets, "  an4: its own LM", an4, own)
        run(sets, "  LibriSpeech: the an4 LM", books, own)
        weights = tune(sets.model, own, (Example(one.speech, one.text) for one in an4[::2])).weights
        run(sets, "  an4, odd rows: best path", an4[1::2])
        run(
            sets,
            f"  an4, odd rows: tuned on even ({weights.lm}, {weights.unit_bonus})",
            an4[1::2],
            replace(own, weights=weights),
        )


if __name__ == "__main__":
    chosen = Sets(options(__doc__))
    (mandarin if chosen.model.language == "zh" else english)(chosen)
