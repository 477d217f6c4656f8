"""The search's speed against a peer's, in one run: unit scores in, words out, with an LM and hotwords.

Needs flashlight-text, pyctcdecode and kenlm. Times are CPU seconds, the best of a few rounds.
"""

import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from search_peers import flashlight, pyctcdecode, transcribe_with
from search_sets import LIBRISPEECH, Sets, options, transcribe

from voxlane.lm.arpa import write_arpa
from voxlane.lm.build import compile_model
from voxlane.search.decoder import Decoder


def timed(*works, rounds=5):
    """Each work's best time and its result. They take turns, so that a busy moment slows them alike."""
    outcomes = [(float("inf"), None)] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            start = time.process_time()
            result = work()
            outcomes[index] = min(outcomes[index][0], time.process_time() - start), result
    return outcomes


def long_list(sets, utterances, count):
    if sets.model.language == "en":
        return sets.rare_words(count, utterances)
    # Four characters from each line of news text make phrases that the test set does not hold.
    lines = (sets.data / "text/zh-news.txt").read_text().split()
    pieces = dict.fromkeys(line[first : first + 4] for first in (0, 4) for line in lines if len(line) >= 8)
    return tuple(piece for piece in pieces if sets.model.units.alphabet.issuperset(piece))[:count]


def search_alone(decoder, utterances, hotwords):
    bias = decoder.bias(hotwords)
    return lambda: [decoder.search(scores, bias) for one in utterances for scores in one.log_probs]


def main():
    sets = Sets(options(__doc__))
    if sets.model.language == "zh":
        utterances, text, peer, weight = sets.load("zh-booking/test"), "zh-booking/lm.txt", flashlight, 2.5
    else:
        utterances, text, peer, weight = sets.load(*LIBRISPEECH), "text/en-librispeech.txt.gz", pyctcdecode, 0.05
    ngrams, over = sets.ngrams(text, over="units" if peer is flashlight else "words")
    lm = compile_model(ngrams, over, sets.target)
    if peer is flashlight:  # the weight that suits both on the dev set; Flashlight's is for base-10 logs
        lm = replace(lm, weights=replace(lm.weights, lm=weight / math.log(10)))
    decoder = Decoder(sets.model, lm=lm, rescore=False)
    with tempfile.TemporaryDirectory() as scratch:
        write_arpa(ngrams, Path(scratch, "lm.arpa"))
        theirs = peer(sets.model.units, Path(scratch, "lm.arpa"), weight)

    audio = sum(part.end - part.start for utterance in utterances for part in utterance.speech)
    transcribe(decoder, utterances[:1])
    (ours, our_texts), (peers, peer_texts) = timed(
        lambda: transcribe(decoder, utterances), lambda: transcribe_with(theirs, utterances)
    )
    for name, seconds, texts in (("voxlane", ours, our_texts), (peer.__name__, peers, peer_texts)):
        print(
            f"{name}: {audio / seconds:,.0f} times real time, error rate {sets.score(utterances, texts).error_rate:.2%}"
        )
    print(f"voxlane is {peers / ours:.1f} times as fast, compiling its lists included")

    for count in (1_000, 20_000, 200_000 if sets.model.language == "en" else 0):
        if phrases := long_list(sets, utterances, count):
            [(seconds, _)] = timed(lambda phrases=phrases: decoder.bias(phrases), rounds=3)
            print(f"{len(phrases):,} phrases compile in {1000 * seconds:.1f} ms")
    searches = (search_alone(decoder, utterances, long_list(sets, utterances, count)) for count in (0, 20_000))
    (none, _), (many, _) = timed(*searches, rounds=9)
    print(f"With 20,000 phrases the search takes {many / none:.2f} times as long as with none")


if __name__ == "__main__":
    main()
