"""What the VAD keeps and misses, beside WebRTC without the second check, and Silero.

python bench/vad.py DATA
"""

import sys
import tempfile
import time

from peers import silero_stretches
from sets import RATE, altered_calls, load, rows, speech_mask

from voxlane.vad.detectors import WebRtcDetector
from voxlane.vad.segmenter import Segmenter
from voxlane.vad.settings import Vad


def ours(vad):
    def find(samples):
        segmenter = Segmenter(vad, RATE)
        return [(s.channel, s.start, s.end) for s in segmenter.push(samples) + segmenter.finish()]

    return find


def silero(samples):
    return [
        (channel, start / RATE, (start + len(speech)) / RATE)
        for channel, one in enumerate(samples)
        for start, speech in silero_stretches(one)
    ]


def measure(find, recordings):
    """Per cent of the audio kept, of the reference's speech time missed, and of its segments lost (under half kept)."""
    kept = missed = speech = total = lost = segments = cpu = 0
    for row, samples in recordings:
        started = time.process_time()
        spans = find(samples)
        cpu += time.process_time() - started
        found = speech_mask(
            {"segments": [{"channel": c, "start": a, "end": b} for c, a, b in spans]}, samples.shape, RATE
        )
        said = speech_mask({"segments": row.get("segments", [])}, samples.shape, RATE)
        kept, total = kept + found.sum(), total + found.size
        missed, speech = missed + (said & ~found).sum(), speech + said.sum()
        for segment in row.get("segments", []):
            segments += 1
            lost += found[segment["channel"], int(segment["start"] * RATE) : int(segment["end"] * RATE)].mean() < 0.5
    line = f"kept {kept / total:6.1%}  {total / RATE / cpu:5.0f}x"
    return line + (f"  speech missed {missed / speech:6.2%}  segments lost {lost}/{segments}" if segments else "")


def conditions(data):
    with tempfile.TemporaryDirectory() as folder:
        sets = {f"calls {gain} dB": altered_calls(data, folder, gain_db=gain) for gain in (0, -20, -30)}
        for snr in (15, 5):
            sets[f"calls in noise, {snr} dB SNR"] = [
                row for seed in range(3) for row in altered_calls(data, folder, snr_db=snr, seed=seed)
            ]
        sets["noise"] = rows(data, "noise")
        return {name: [(row, load(row["audio"])) for row in listed] for name, listed in sets.items()}


if __name__ == "__main__":
    finders = {"voxlane": ours(Vad()), "no second check": ours(Vad(detector=WebRtcDetector(second_check=False)))}
    for name, recordings in conditions(sys.argv[1]).items():
        for finder, find in (finders | {"Silero": silero}).items():
            print(f"{name:26} {finder:16} {measure(find, recordings)}", flush=True)
