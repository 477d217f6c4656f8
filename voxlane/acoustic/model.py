"""An imported acoustic model, ready to run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.card import ModelCard
from voxlane.acoustic.features import Floats
from voxlane.acoustic.runtime import open_session
from voxlane.acoustic.store import locate
from voxlane.acoustic.stream import EncoderStream, takes_chunks
from voxlane.acoustic.units import Units
from voxlane.errors import AudioError, ModelError

# The deepest subsampling needs 15 feature frames to make one of its own.
MIN_SECONDS = 0.2
MASKED = -1e4  # small enough to vanish in a softmax, and finite in fp16
OUTPUTS = {"encoder": "states", "ctc": "log_probs", "left": "scores", "right": "scores"}


class AcousticModel:
    """The encoder, the CTC head and any attention decoders. Every method may be called from several threads."""

    def __init__(self, folder: Path, *, graphs: Sequence[str] | None = None) -> None:
        """A subclass that runs some graphs elsewhere names the `graphs` to load here."""
        self.folder = folder
        self.card = card = ModelCard.read(folder)
        self.units = Units(tuple(card.symbols), card.blank)
        self.language = card.language
        self.sample_rate = card.features.sample_rate
        self.frame_seconds = card.frame_seconds
        self.has_decoder = "left" in card.decoders
        self.has_right_decoder = "right" in card.decoders
        self._sessions = {
            name: open_session(folder / f"{name}.onnx", gpu=card.precision != "int8")
            for name in graphs or ("encoder", "ctc", *card.decoders)
        }
        self.streams = "encoder" in self._sessions and takes_chunks(self._sessions["encoder"])

    @classmethod
    def load(cls, model: str | Path, *, progress: bool = False) -> AcousticModel:
        """Open `zh`, `en`, a package or an imported folder, downloading and importing it on first use."""
        return cls(locate(model, progress=progress))

    def encode(self, samples: Floats) -> NDArray[np.float16]:
        """Samples in [-1, 1] at `sample_rate` to encoder states, [T, width]."""
        if len(samples) > self.card.max_seconds * self.sample_rate:
            raise AudioError(f"the encoder takes at most {self.card.max_seconds:g} s at a time")
        samples = np.pad(samples, (0, max(0, round(MIN_SECONDS * self.sample_rate) - len(samples))))
        return self.encode_features(self.card.features(samples)).astype(np.float16)

    def encode_features(self, features: Floats) -> Floats:
        return self._run("encoder", features=features)

    def open_stream(self, chunk_frames: int = 16, left_chunks: int | None = None) -> EncoderStream:
        """An encoder for one utterance as it arrives. A chunk sees itself and `left_chunks` before it: None is all."""
        if not self.streams:
            raise ModelError(f"{self.folder} cannot stream: that takes a U2 or U2++ model, imported by this release")
        return EncoderStream(self._sessions["encoder"], self.card, chunk_frames, left_chunks)

    def log_probs(self, states: NDArray[np.floating]) -> Floats:
        """The CTC head: [T, units]."""
        return self._run("ctc", states=states.astype(np.float32))

    def decoder_scores(
        self, states: NDArray[np.floating], hypotheses: Sequence[Sequence[int]], right: bool = False
    ) -> Floats:
        """Each hypothesis's log-probability, eos included, read from the left or from the right."""
        # Hypotheses become paths in a tree. Node 0 is sos; every other node is known by (parent, unit).
        nodes: dict[tuple[int, int], int] = {(-1, self.card.sos): 0}
        picks: list[tuple[int, int]] = []
        starts = []
        for hypothesis in hypotheses:
            starts.append(len(picks))
            node = 0
            for unit in hypothesis[::-1] if right else hypothesis:
                picks.append((node, unit))
                node = nodes.setdefault(picks[-1], len(nodes))
            picks.append((node, self.card.eos))
        visible = np.eye(len(nodes), dtype=bool)
        for (parent, _), node in list(nodes.items())[1:]:
            visible[node] |= visible[parent]
        scores = self._run(
            "right" if right else "left",
            states=states.astype(np.float32),
            units=np.array([unit for _, unit in nodes], np.int64),
            positions=visible.sum(axis=1, dtype=np.int64) - 1,
            mask=np.where(visible, np.float32(0), np.float32(MASKED)),
            picks=np.array(picks, np.int64),
        )
        return np.add.reduceat(scores, starts)

    def _run(self, graph: str, **inputs: NDArray[np.generic]) -> Floats:
        output: Floats = self._sessions[graph].run([OUTPUTS[graph]], inputs)[0]
        return output
