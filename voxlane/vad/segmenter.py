"""From a stream of samples to stretches of speech, holding about a minute of audio at most."""

from dataclasses import dataclass

import numpy as np

from voxlane.acoustic.features import Floats
from voxlane.vad.frames import FRAME_SECONDS, nearby_peak, runs, split_frames, to_frames
from voxlane.vad.settings import Vad

# The detector is run on fixed windows, so the result does not depend on how the audio arrived.
WINDOW = to_frames(20)
CONTEXT = to_frames(2)  # seen on each side of a window, and more than the default detector's reach
MIN_SPEECH = to_frames(0.08)
DOUBT_SECONDS = 0.5  # doubtful frames count as speech this far from sure ones
QUIET_WIDTH = to_frames(0.16)  # longer than the closure of a stop consonant, which is silence inside a word
COPY_CORRELATION = 0.995  # what is left over is 20 dB down


@dataclass(frozen=True, slots=True)
class Speech:
    """One stretch of one channel."""

    channel: int
    start: float
    end: float
    samples: Floats


class Segmenter:
    """Positions are frames from the start of the recording: whole numbers, so times cannot drift."""

    def __init__(self, vad: Vad, sample_rate: int) -> None:
        self._vad = vad
        self._rate = sample_rate
        self._hop = round(FRAME_SECONDS * sample_rate)
        self._before, self._after = to_frames(vad.pad_before_seconds), to_frames(vad.pad_after_seconds)
        self._pause = max(to_frames(vad.min_pause_seconds), self._before + self._after, 1)
        self._longest = to_frames(vad.max_seconds)
        self._samples = np.zeros((0, 0), np.float32)  # [channels, samples], from frame `_origin`
        self._origin = 0
        self._judged = 0  # the detector has run up to here
        # For each channel: up to where its speech has been handed out, and the probabilities from there on.
        self._settled: list[int] = []
        self._open: list[Floats] = []

    def push(self, block: Floats) -> list[Speech]:
        """Add [channels, samples]. Returns the stretches that are now known to be complete."""
        if not self._open:
            self._samples = block[:, :0]
            self._settled, self._open = [0] * len(block), [np.zeros(0, np.float32)] * len(block)
        self._samples = np.hstack([self._samples, block])
        found = []
        while self._frames() >= self._judged + WINDOW + CONTEXT:
            found += self._advance(self._judged + WINDOW, last=False)
        return found

    def finish(self) -> list[Speech]:
        return self._advance(self._frames(), last=True) if self._frames() > self._judged else []

    def _frames(self) -> int:
        return self._origin + self._samples.shape[1] // self._hop

    def _slice(self, start: int, end: int) -> Floats:
        return self._samples[:, (start - self._origin) * self._hop : (end - self._origin) * self._hop]

    def _advance(self, until: int, *, last: bool) -> list[Speech]:
        first = max(0, self._judged - CONTEXT)
        for channel, samples in enumerate(self._slice(first, min(until + CONTEXT, self._frames()))):
            probability = self._vad.detector(samples, self._rate)[self._judged - first : until - first]
            self._open[channel] = np.append(self._open[channel], probability)
        self._judged = until
        found = [
            Speech(channel, start * FRAME_SECONDS, end * FRAME_SECONDS, self._slice(start, end)[channel].copy())
            for channel in range(len(self._open))
            for start, end in self._settle(channel, last)
            if not is_copy(self._slice(start, end), channel)
        ]
        keep_from = max(0, min(*self._settled, until - CONTEXT))
        self._samples, self._origin = self._samples[:, (keep_from - self._origin) * self._hop :], keep_from
        return found

    def _settle(self, channel: int, last: bool) -> list[tuple[int, int]]:
        """Take from the channel's open frames every span that later audio cannot change."""
        origin, probability = self._settled[channel], self._open[channel]
        spans = []
        horizon = len(probability) - self._pause - to_frames(DOUBT_SECONDS)  # later speech could join up with this
        settled = max(0, horizon - self._before)
        for start, end, sure in stretches(probability, self._vad.threshold, self._pause):
            growing = not last and end > horizon
            start, end = max(0, start - self._before), min(end + self._after, len(probability))
            while end - start > self._longest:
                # The second half of what fits, but never so late that only a scrap is left.
                latest = min(start + self._longest, end - self._longest // 8)
                cut = self._quietest(channel, origin + start + self._longest // 2, origin + latest) - origin
                if sure:
                    spans.append((origin + start, origin + cut))
                    probability[cut : cut + MIN_SPEECH] = 1  # what follows is the same speech, and begins right here
                start = cut
            if growing:
                settled = min(settled, start)
                break
            if sure:
                spans.append((origin + start, origin + end))
        if spans:
            settled = max(settled, spans[-1][1] - origin)
        self._settled[channel], self._open[channel] = origin + settled, probability[settled:]
        return spans

    def _quietest(self, channel: int, start: int, end: int) -> int:
        return start + quietest_frame(self._slice(start, end)[channel], self._rate)


def stretches(probability: Floats, threshold: float, pause: int) -> list[tuple[int, int, bool]]:
    """Runs of likely frames, joined across short pauses, and whether enough of each reaches the threshold."""
    sure = probability >= threshold
    joined: list[tuple[int, int]] = []
    for start, end in runs((probability >= threshold / 3) & nearby_peak(sure, DOUBT_SECONDS)):
        if joined and start - joined[-1][1] < pause:
            start = joined.pop()[0]
        joined.append((start, end))
    return [(start, end, int(sure[start:end].sum()) >= MIN_SPEECH) for start, end in joined]


def quietest_frame(samples: Floats, sample_rate: int) -> int:
    # Differencing takes out the rumble of an engine, which would hide the gaps between words.
    loudness = split_frames(np.diff(samples, prepend=samples[0]), sample_rate).std(axis=1)
    window = np.hanning(QUIET_WIDTH + 2)[1:-1]
    return int(np.convolve(loudness, window, "valid").argmin()) + QUIET_WIDTH // 2


def is_copy(samples: Floats, channel: int) -> bool:
    """Whether another channel carries the same sound and stands for it: the louder, or at a near tie the first."""
    if len(samples) == 1:
        return False
    products = np.einsum("cn,n->c", samples, samples[channel], dtype=np.float64)
    energies = np.einsum("cn,cn->c", samples, samples, dtype=np.float64)
    same = np.abs(products) > COPY_CORRELATION * np.sqrt(energies * energies[channel])
    rank = energies * 0.8 ** np.arange(len(samples))
    return bool((same & (rank > rank[channel])).any())
