"""Time and memory of `en` through the command line: import, start-up, cores, and long recordings.

python bench/resources.py DATA [start|cores|long|cuts]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sets import RATE, load, rows, save

from voxlane import Transcriber
from voxlane.evaluation.scoring import Score, score
from voxlane.vad.frames import nearby_peak, split_frames


def voxlane(*arguments):
    """Its output, wall seconds and peak resident megabytes."""
    started = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "voxlane", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, time.perf_counter() - started, int(result.stderr.split()[-1]) / 1024


def start(data, folder):
    print("import: {1:.1f} s, {2:.0f} MB".format(*voxlane("model", "import", "en", folder / "en")))
    clip = save(folder / "clip.wav", [load(rows(data, "librispeech-other")[0]["audio"])[:, : 2 * RATE]])
    seconds = [voxlane("transcribe", clip, "--model", "en")[1] for _ in range(6)][1:]
    print(f"warm start to the text of a 2 s clip: {np.median(seconds):.2f} s")


def cores(data, folder):
    short = [row["audio"] for row in rows(data, "librispeech-other")[::3]]
    joined = save(folder / "joined.wav", map(load, short))
    model = Transcriber("en").model
    for name, files in (("one long file", [joined]), (f"{len(short)} short files", short)):
        seconds = []
        for threads in (1, 2):
            transcriber, started = Transcriber(model, threads=threads), time.perf_counter()
            list(transcriber.transcribe_many(files))
            seconds.append(time.perf_counter() - started)
        print(f"{name}: two cores are {seconds[0] / seconds[1]:.2f} times as fast as one")


def long(data, folder):
    """A clip at the start of every hour, and a call's side every 20 minutes, over a noise floor."""
    rng = np.random.default_rng(0)
    clip, call = load(rows(data, "librispeech-other")[0]["audio"], 8000), load(rows(data, "calls")[1]["audio"], 8000)

    def minutes(count):
        for minute in range(count):
            block = rng.normal(0, 3e-4, (1, 60 * 8000))
            speech = clip if minute % 60 == 0 else call if minute % 20 == 5 else block[:, :0]
            block[:, : speech.shape[1]] += speech
            yield block

    for count in (10, 600):
        path = save(folder / "long.wav", minutes(count), 8000)
        output, seconds, megabytes = voxlane("transcribe", path, "--model", "en", "--format", "json", "--no-punct")
        print(f"{count} minutes: {megabytes:.0f} MB, {seconds:.0f} s")
    words = [word for segment in json.loads(output)["segments"] for word in segment["words"]]
    early, late = (
        np.array([(word["start"] - at, word["end"] - at) for word in words if at <= word["start"] < at + 60])
        for at in (0, 3 * 3600)
    )
    print(f"{len(early)} words at 0 and at 3 hours: times differ by at most {np.abs(early - late).max():.2f} s")


def cuts(data, folder):
    """Five minutes of speech with every pause taken out, whole and as the utterances that it was made of."""
    utterances = []
    for row in rows(data, "librispeech-clean"):
        frames = split_frames(load(row["audio"])[0], RATE)
        loud = nearby_peak(frames.std(axis=1) > 0.03 * frames.std(axis=1).max(), 0.06)
        utterances.append((row["text"], frames[loud].reshape(1, -1) / np.abs(frames).max() / 2))
        if sum(samples.size for _, samples in utterances) > 300 * RATE:
            break
    transcriber = Transcriber("en", punct=False, itn=False)

    def transcribe(*parts):
        return transcriber.transcribe(save(folder / "speech.wav", parts))

    apart = sum((score(text, transcribe(samples).text, "en") for text, samples in utterances), Score())
    whole = transcribe(*(samples for _, samples in utterances))
    print("apart:", apart)
    print("whole:", score(" ".join(text for text, _ in utterances), whole.text, "en"))
    said = " ".join(text for text, _ in utterances)
    sides = [f"{a.words[-1].word} {b.words[0].word}" for a, b in zip(whole.segments, whole.segments[1:], strict=False)]
    print(
        f"{len(sides)} cuts; word pairs across them that were not said: {[pair for pair in sides if pair not in said]}"
    )


if __name__ == "__main__":
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    for part in (start, cores, long, cuts):
        if sys.argv[2:] in ([], [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(sys.argv[1], Path(scratch))
