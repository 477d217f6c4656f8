"""Log-mel features, in the two dialects that the supported models were trained on."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

WINDOW_SECONDS = 0.025
HOP_SECONDS = 0.01
PREEMPHASIS = 0.97
CHUNK_FRAMES = 128


class MelBank:
    """Triangular filters over a power spectrum.

    They are applied as sparse sums. A dense product would do 40 times the work, on BLAS threads that `threads=`
    does not control.
    """

    def __init__(self, edges: NDArray[np.float64], bins: NDArray[np.float64], *, unit_area: bool = False) -> None:
        """Filter m rises from `edges[m]` to `edges[m + 1]` and falls to `edges[m + 2]`, on the scale of `bins`."""
        low, centre, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
        weights = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre)).clip(min=0)
        if unit_area:
            weights *= 2 / (high - low)
        used = weights > 0
        used[~used.any(axis=1), 0] = True  # reduceat needs a term in every sum
        filters, self._bins = np.nonzero(used)
        self._weights = weights[used].astype(np.float32)
        self._starts = np.searchsorted(filters, np.arange(len(weights)))

    def __call__(self, frames: Floats, window: NDArray[np.floating], fft_size: int) -> Floats:
        """[frames, samples] to [frames, filters] of energies, a few frames at a time so that they stay in cache."""
        # With its default scaling, numpy would compute in double precision. The window makes up for "forward".
        scaled = (window * fft_size).astype(np.float32)
        energies = np.empty((len(frames), len(self._starts)), np.float32)
        for start in range(0, len(frames), CHUNK_FRAMES):
            chunk = slice(start, start + CHUNK_FRAMES)
            spectrum = np.fft.rfft(frames[chunk] * scaled, fft_size, norm="forward")[:, : self._bins.max() + 1]
            power = np.square(spectrum.real) + np.square(spectrum.imag)
            np.add.reduceat(power[:, self._bins] * self._weights, self._starts, axis=1, out=energies[chunk])
        return energies


@cache
def kaldi_bank(sample_rate: int, fft_size: int, mel_bins: int, low_hz: float = 20.0) -> MelBank:
    mels = np.log1p(np.fft.rfftfreq(fft_size, 1 / sample_rate) / 700)
    return MelBank(np.linspace(np.log1p(low_hz / 700), mels[-1], mel_bins + 2), mels)


@cache
def _slaney_bank(sample_rate: int, fft_size: int, mel_bins: int) -> MelBank:
    # Slaney's scale is linear up to 1 kHz, which is mel 15, and then grows 6.4 times in every 27 mels.
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(sample_rate / 2000) / step, mel_bins + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    return MelBank(edges, np.asarray(np.fft.rfftfreq(fft_size, 1 / sample_rate), np.float64), unit_area=True)


@dataclass(frozen=True)
class Features:
    """Turns at least 0.1 s of samples in [-1, 1] into [frames, mel_bins], a frame every 10 ms."""

    dialect: Literal["kaldi", "nemo"]
    sample_rate: int
    mel_bins: int

    def __call__(self, samples: Floats) -> Floats:
        window, hop = round(WINDOW_SECONDS * self.sample_rate), round(HOP_SECONDS * self.sample_rate)
        compute = self._kaldi if self.dialect == "kaldi" else self._nemo
        return compute(samples, window, hop, 1 << (window - 1).bit_length())

    def _kaldi(self, samples: Floats, window: int, hop: int, fft_size: int) -> Floats:
        """Kaldi's fbank at int16 scale, with no dither, and only frames that lie wholly inside the signal."""
        frames = sliding_window_view(samples * np.float32(32768), window)[::hop]
        frames = frames - frames.mean(axis=1, keepdims=True)
        frames[:, 1:] -= PREEMPHASIS * frames[:, :-1]  # sample 0 is left alone: the window is zero there
        energies = kaldi_bank(self.sample_rate, fft_size, self.mel_bins)(frames, np.hanning(window) ** 0.85, fft_size)
        logs: Floats = np.log(energies.clip(min=np.finfo(np.float32).eps))
        return logs

    def _nemo(self, samples: Floats, window: int, hop: int, fft_size: int) -> Floats:
        """Centred frames, with each bin standardised over the utterance."""
        emphasised = np.append(samples[0], samples[1:] - PREEMPHASIS * samples[:-1])
        frames = sliding_window_view(np.pad(emphasised, window // 2), window)[::hop][: len(samples) // hop]
        energies = _slaney_bank(self.sample_rate, fft_size, self.mel_bins)(frames, np.hanning(window), fft_size)
        logs = np.log(energies + 2.0**-24)
        logs -= logs.mean(axis=0, dtype=np.float64).astype(np.float32)
        standardised: Floats = logs / (logs.std(axis=0, ddof=1) + np.float32(1e-5))
        return standardised
