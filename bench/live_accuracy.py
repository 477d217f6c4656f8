"""Live finals against the offline transcript of the same audio, with the same model, language model and hotwords."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from search_sets import Sets
from sets import load

from voxlane import Final, Transcriber, Transcript
from voxlane.evaluation.manifest import read_manifest
from voxlane.evaluation.results import judge
from voxlane.evaluation.run import _pairs
from voxlane.evaluation.scoring import Score
from voxlane.lm.tuning import Example, tune
from voxlane.search.decoder import Decoder
from voxlane.search.phrases import read_phrases

RATE = 8000  # of both sets


def live(transcriber, path, bias, **options):
    samples = load(path, RATE)
    data = np.rint(samples.T * 32768).clip(-32768, 32767).astype("<i2").tobytes()
    stream = transcriber.live(sample_rate=RATE, channels=len(samples), hotwords=bias, **options)
    finals = [event.segment for event in stream.run([data]) if isinstance(event, Final)]
    return Transcript.of(finals, language=transcriber.model.language, duration=stream.duration)


def compare(transcriber, manifest, bias, ways):
    listed = read_manifest(manifest)
    for label, options in {"offline": None, **ways}.items():
        started, total, seconds = time.process_time(), Score(), 0
        for row in listed:
            if options is None:
                transcript = transcriber.transcribe(row.audio, hotwords=bias)
            else:
                transcript = live(transcriber, row.audio, bias, **options)
            total += judge(row, _pairs(row, transcript), transcriber.model.language, ()).score
            seconds += transcript.duration
        speed = seconds / (time.process_time() - started)
        print(f"{label:28} errors {total.errors:4}  rate {total.error_rate:6.2%}  {speed:5.1f}x", flush=True)


def mandarin(arguments):
    """The language model's weights are tuned offline, on the dev set."""
    sets = Sets(arguments)
    lm = sets.lm("zh-booking/lm.txt", over="units")
    examples = [Example(one.speech, one.text) for one in sets.load("zh-booking/dev")]
    transcriber = Transcriber(sets.model, punct=False, itn=False, threads=1)
    transcriber.decoder = Decoder(sets.model, lm=replace(lm, weights=tune(sets.model, lm, examples).weights))
    bias = transcriber.prepare(read_phrases(arguments.data / "zh-booking/hotwords.txt"))
    ways = {f"live, {seconds} s chunks": {"chunk_seconds": seconds} for seconds in arguments.chunks}
    compare(transcriber, arguments.data / "zh-booking" / arguments.split / "manifest.jsonl", bias, ways)


def english(arguments):
    transcriber = Transcriber("en", punct=False, itn=False, threads=1)
    ways = {"live, finals only": {"partials": False}, "live, with partials": {}}
    compare(transcriber, arguments.data / "calls/manifest.jsonl", transcriber.prepare(), ways)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of test sets")
    parser.add_argument("language", choices=["zh", "en"])
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="of zh-booking")
    parser.add_argument("--chunks", type=float, nargs="+", default=[0.32, 0.64, 1.28], help="in seconds, for zh")
    parser.set_defaults(states=None)
    chosen = parser.parse_args()
    (mandarin if chosen.language == "zh" else english)(chosen)
