"""Detectors say how likely each 20 ms frame is to be speech."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import webrtcvad

from voxlane.acoustic.features import Floats
from voxlane.vad.frames import nearby_peak, split_frames
from voxlane.vad.speech_check import speech_probability

# Takes one channel's samples, a whole number of frames, and their rate. Returns a probability for each frame.
# It is called on overlapping windows of a recording, from several threads, so it keeps no state between calls.
Detector = Callable[[Floats, int], Floats]

TARGET_RMS = 0.1
SILENT_RMS = 1e-5  # a third of the smallest step of 16-bit audio
ONSET_SECONDS = 0.3  # WebRTC is late on soft onsets, so the second check may look this far around what it finds


@dataclass(frozen=True)
class WebRtcDetector:
    """WebRTC's detector on levelled audio, then a second check of what it lets through.

    `mode` is WebRTC's, from 0 (keeps most) to 3. Without `second_check`, music and engine noise pass as speech.
    """

    mode: int = 1
    second_check: bool = True

    def __call__(self, samples: Floats, sample_rate: int) -> Floats:
        frames = split_frames(samples, sample_rate)
        frames = frames - frames.mean(axis=1, keepdims=True)
        level = nearby_peak(frames.std(axis=1))
        if level.max() < SILENT_RMS:
            return np.zeros(len(frames), np.float32)
        gain = 32767 * TARGET_RMS / level.clip(min=SILENT_RMS)
        levelled = (frames * gain[:, None]).clip(-32768, 32767).astype(np.int16)
        vad = webrtcvad.Vad(self.mode)
        voiced = np.array([vad.is_speech(frame.tobytes(), sample_rate) for frame in levelled])
        if not (self.second_check and voiced.any()):
            return voiced.astype(np.float32)
        return np.where(nearby_peak(voiced, ONSET_SECONDS), speech_probability(samples, sample_rate), np.float32(0))


def keep_everything(samples: Floats, sample_rate: int) -> Floats:
    """No detection. Long audio is still cut at its quietest points."""
    return np.ones(len(split_frames(samples, sample_rate)), np.float32)
