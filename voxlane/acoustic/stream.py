"""Encoding an utterance chunk by chunk, as it arrives. graph/chunks.py describes what is carried between chunks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from voxlane.acoustic.card import ModelCard
from voxlane.acoustic.features import HOP_SECONDS, WINDOW_SECONDS, Floats
from voxlane.errors import AudioError, InputError

# In the graph's metadata: how many feature frames make one encoder frame.
RECEPTIVE_FRAMES = "receptive_frames"
NEXT = "next."


def takes_chunks(encoder: InferenceSession) -> bool:
    return RECEPTIVE_FRAMES in encoder.get_modelmeta().custom_metadata_map


class EncoderStream:
    """One utterance, for one thread at a time. The states never depend on how the samples were split."""

    def __init__(self, encoder: InferenceSession, card: ModelCard, chunk_frames: int, left_chunks: int | None) -> None:
        if chunk_frames < 1 or (left_chunks or 0) < 0:
            raise InputError(
                f"chunk_frames must be 1 or more, and left_chunks 0 or more: {chunk_frames}, {left_chunks}"
            )
        self._encoder, self._card = encoder, card
        self._left_frames = None if left_chunks is None else left_chunks * chunk_frames
        states, *caches = encoder.get_outputs()
        self._no_states = np.empty((0, states.shape[1]), np.float16)
        self._cache_names = [cache.name.removeprefix(NEXT) for cache in caches]
        self._past: dict[str, NDArray[Any]] = {}
        self._frames = 0

        # In samples: one frame needs `_shortest`, and a chunk needs `_window`, of which `_stride` are not read again.
        rate = card.features.sample_rate
        receptive = int(encoder.get_modelmeta().custom_metadata_map[RECEPTIVE_FRAMES])
        frame = round(card.frame_seconds * rate)
        self._shortest = (receptive - 1) * round(HOP_SECONDS * rate) + round(WINDOW_SECONDS * rate)
        self._window = self._shortest + (chunk_frames - 1) * frame
        self._stride = chunk_frames * frame
        self._room = round(card.max_seconds * rate)
        self._waiting: Floats = np.empty(0, np.float32)

    @property
    def samples_wanted(self) -> int:
        """How many more samples complete the next chunk."""
        return self._window - len(self._waiting)

    def push(self, samples: Floats) -> NDArray[np.float16]:
        """Samples in [-1, 1] to the states of the chunks that they complete, [n, width]."""
        if len(samples) > self._room:
            raise AudioError(f"a stream takes at most {self._card.max_seconds:g} s, and nothing after it has finished")
        self._room -= len(samples)
        self._waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        chunks = [self._no_states]
        while self.samples_wanted <= 0:
            chunks.append(self.encode_chunk(self._waiting[: self._window]))
            self._waiting = self._waiting[self._stride :]
        return np.concatenate(chunks, dtype=np.float16)

    def finish(self) -> NDArray[np.float16]:
        """The states of the last, short chunk."""
        rest, self._waiting, self._room = self._waiting, self._waiting[:0], 0
        states = self.encode_chunk(rest) if len(rest) >= self._shortest else self._no_states
        self._past = {}
        return states.astype(np.float16)

    def encode_chunk(self, samples: Floats) -> Floats:
        """One run of the encoder, before its states are rounded. A Kaldi feature frame reads only its own samples."""
        states: Floats
        states, *caches = self._encoder.run(None, {"features": self._card.features(samples), **self._past})
        self._frames += len(states)
        kept = self._frames if self._left_frames is None else min(self._frames, self._left_frames)
        self._past = {"first_position": np.array([self._frames - kept], np.int64)}
        for name, cache in zip(self._cache_names, caches, strict=True):
            self._past[name] = cache[:, cache.shape[1] - kept :] if ".attention." in name else cache
        return states
