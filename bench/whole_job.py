"""The whole job on calls (VAD, encoder, language model, hotwords, punctuation), beside pipelines made of the peers.

    python bench/whole_job.py DATA PEER [--noise]

Every system has the same acoustic weights, LM text and hotwords, and one core. They take turns file by file, so that a
change in the machine's speed falls on all of them. Times are CPU seconds from a file's path to its punctuated text.
The peers borrow voxlane's audio reader and punctuation tagger, so neither counts for or against them.
Needs the sherpa-onnx, silero-vad, pyctcdecode and kenlm packages.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from peers import Scores, Sherpa, heard_behind_vad
from search_peers import pyctcdecode
from sets import RATE, altered_calls, load, rows

from voxlane import Transcriber, read_phrases
from voxlane.acoustic.model import AcousticModel
from voxlane.evaluation.scoring import Score, score
from voxlane.lm import build
from voxlane.lm.arpa import write_arpa
from voxlane.lm.target import Target
from voxlane.text.punctuation.punctuator import Punctuator
from voxlane.transcript import join_words

LM_TEXT = "text/en-banking.txt"


def by_channel(pairs):
    texts = defaultdict(list)
    for channel, text in pairs:
        texts[channel].append(text)
    return {channel: join_words(parts) for channel, parts in texts.items()}


def systems(data, peer, folder, hotwords):
    """Each turns a path into the text of each channel."""
    model = AcousticModel.load("en")
    target, texts = Target.of(model.folder), [data / LM_TEXT]
    build.save(build.compile_model(*build.estimate(build.Recipe(texts), target, print), target), folder / "lm")
    write_arpa(build.estimate(build.Recipe(texts, over="words"), target, print)[0], folder / "words.arpa")
    # Digits are left out on both sides: the peers have no rules for them, and they cost under a thousandth.
    ours = Transcriber(model, lm=folder / "lm", itn=False, threads=1)
    scores, punctuator = Scores(peer / "tuned.onnx"), Punctuator("en")
    # At voxlane's beam of 16, which is quicker than its own 100.
    search = pyctcdecode(model.units, folder / "words.arpa", 0.2, beam_width=16)

    def voxlane(path):
        segments = ours.transcribe(path, hotwords=hotwords).segments
        return by_channel((segment.channel, segment.text) for segment in segments)

    def pipeline(recognise, pad_seconds, path):
        heard = by_channel(found[1:] for found in heard_behind_vad(path, recognise, pad_seconds))
        return {channel: punctuator.punctuate_text(text) for channel, text in heard.items()}

    def searched(samples):
        return search(scores(samples), hotwords)

    return {
        "voxlane": voxlane,
        "Silero, sherpa's model, pyctcdecode": partial(pipeline, searched, 0),
        "  with 0.15 s of padding": partial(pipeline, searched, 0.15),
        "sherpa-onnx alone: no LM or hotwords": partial(pipeline, Sherpa(peer / "tuned.onnx").recognise, 0),
    }


def race(title, listed, contenders, hotwords):
    cpu, scores = Counter(), defaultdict(Score)
    for row in listed:
        said = by_channel((segment["channel"], segment["text"]) for segment in row["segments"])
        for name, transcribe in contenders.items():
            started = time.process_time()
            heard = transcribe(row["audio"])
            cpu[name] += time.process_time() - started
            for channel in said | heard:
                scores[name] += score(said.get(channel, ""), heard.get(channel, ""), "en", hotwords)
    seconds = sum(load(row["audio"]).shape[1] for row in listed) / RATE
    print(f"\n{title}: {seconds:.0f} s, {scores['voxlane'].tokens} words\n")
    print("| System | Speed | WER % | Hotword recall | voxlane's speed over it |\n|---|---|---|---|---|")
    for name, total in scores.items():
        figures = f"{seconds / cpu[name]:.1f}x | {100 * total.error_rate:.1f} | {total.hotword_recall:.2f}"
        print(f"| {name} | {figures} | {cpu[name] / cpu['voxlane']:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("peer", type=Path, help="a folder with sherpa-onnx's tuned.onnx and tokens.txt")
    parser.add_argument("--noise", action="store_true", help="also over noise, at 15 and 5 dB")
    args = parser.parse_args()
    hotwords = [phrase.text.lower() for phrase in read_phrases(args.data / "calls/hotwords.txt")]
    with tempfile.TemporaryDirectory() as folder:
        contenders = systems(args.data, args.peer, Path(folder), hotwords)
        for transcribe in contenders.values():  # the first call loads code and sizes buffers
            transcribe(rows(args.data, "librispeech-other")[0]["audio"])
        race("Calls", rows(args.data, "calls"), contenders, hotwords)
        for snr in (15, 5) if args.noise else ():
            race(f"Calls over noise, {snr} dB", altered_calls(args.data, folder, snr_db=snr), contenders, hotwords)


if __name__ == "__main__":
    main()
