"""Speed and error rate of `en` on one core, beside sherpa-onnx with the same model.

    python bench/speed.py DATA PEER [librispeech|calls] [--every N]

PEER holds sherpa-onnx's stock.onnx, tuned.onnx and tokens.txt. The systems take turns file by file, so that a change
in the machine's speed falls on all of them. Times are CPU seconds, from the file's path to its words.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from peers import RATE, Sherpa
from sets import altered_calls, load, rows

from voxlane import Transcriber
from voxlane.evaluation.scoring import Score, score


def race(title, listed, systems):
    cpu, scores = Counter(), defaultdict(Score)
    for row in listed:
        for name, transcribe in systems.items():
            started = time.process_time()
            text = transcribe(row["audio"])
            cpu[name] += time.process_time() - started
            scores[name] += score(row["text"], text, "en")
    seconds = sum(load(row["audio"]).shape[1] for row in listed) / RATE
    for name in systems:
        figures = f"{seconds / cpu[name]:5.1f}x  WER {scores[name].error_rate:6.2%}"
        print(f"{title:22} {name:14} {figures}  voxlane is {cpu[name] / cpu['voxlane']:.2f} times as fast", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("peer", type=Path)
    parser.add_argument("part", nargs="?", choices=["librispeech", "calls"])
    parser.add_argument("--every", type=int, default=1, help="take every Nth LibriSpeech utterance")
    args = parser.parse_args()
    transcriber, tuned = Transcriber("en", punct=False, itn=False, threads=1), Sherpa(args.peer / "tuned.onnx")
    ours = {"voxlane": lambda path: transcriber.transcribe(path).text}
    if args.part != "calls":
        listed = (rows(args.data, "librispeech-clean") + rows(args.data, "librispeech-other"))[:: args.every]
        race("LibriSpeech", listed, ours | {"tuned": tuned.whole, "stock": Sherpa(args.peer / "stock.onnx").whole})
    if args.part != "librispeech":
        systems = ours | {"tuned + Silero": tuned.behind_vad}
        race("calls", rows(args.data, "calls"), systems)
        with tempfile.TemporaryDirectory() as folder:
            for snr in (15, 5):
                noisy = [row for seed in range(2) for row in altered_calls(args.data, folder, snr_db=snr, seed=seed)]
                race(f"calls in noise, {snr} dB", noisy, systems)


if __name__ == "__main__":
    main()
