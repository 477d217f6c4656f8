"""The audio that the engine's benchmarks share."""

import json
import wave
from pathlib import Path

import numpy as np

from voxlane.audio import Recording

RATE = 16000


def rows(data, name):
    """A manifest's rows, with `audio` as a full path."""
    folder = Path(data) / name
    lines = (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    return [row | {"audio": folder / row["audio"]} for row in map(json.loads, lines)]


def load(path, rate=RATE):
    """[channels, samples]."""
    with Recording(path, rate) as recording:
        return np.hstack(list(recording.blocks()))


def save(path, blocks, rate=RATE):
    """Write [channels, samples] blocks as one 16-bit WAV."""
    with wave.open(str(path), "wb") as file:
        for index, block in enumerate(blocks):
            if not index:
                file.setparams((len(block), 2, rate, 0, "NONE", ""))
            file.writeframes(np.rint(block.T * 32767).clip(-32768, 32767).astype("<i2").tobytes())
    return path


def speech_mask(row, shape, rate):
    mask = np.zeros(shape, bool)
    for segment in row["segments"]:
        mask[segment["channel"], int(segment["start"] * rate) : int(segment["end"] * rate)] = True
    return mask


def altered_calls(data, folder, *, gain_db=0, snr_db=None, seed=0):
    """The calls written anew at 8 kHz: at another level, or under the noise clips, one after another in random order.

    Each clip is scaled so that the channel's speech is `snr_db` above it.
    """
    rng = np.random.default_rng(seed)
    clips = [load(row["audio"], 8000)[0][: 10 * 8000] for row in rows(data, "noise")] if snr_db is not None else []
    altered = []
    for row in rows(data, "calls"):
        samples = load(row["audio"], 8000)
        for channel, mask in zip(samples, speech_mask(row, samples.shape, 8000), strict=True):
            if clips:
                noise = np.hstack([clips[index] / clips[index].std() for index in rng.permutation(len(clips))])
                channel += noise[: len(channel)] * channel[mask].std() * 10 ** (-snr_db / 20)
        samples *= 10 ** (gain_db / 20) / max(1, np.abs(samples).max())
        path = Path(folder) / f"{row['id']}_{gain_db}_{snr_db}_{seed}.wav"
        altered.append(row | {"audio": save(path, [samples], 8000)})
    return altered
