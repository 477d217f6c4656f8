"""`model.json`: what an imported model's folder says about itself."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from voxlane.acoustic.features import Features
from voxlane.errors import ModelError

FILE_NAME = "model.json"
FORMAT_VERSION = 1
# Beside `NAME.onnx`, an fp16 folder has the same graph with a batch axis, for Triton on a GPU.
BATCH_SUFFIX = "-batch.onnx"

Precision = Literal["int8", "fp32", "fp16"]


@dataclass(frozen=True)
class ModelCard:
    source: str
    language: str
    precision: Precision
    features: Features
    frame_seconds: float
    max_seconds: float
    decoders: list[str]
    blank: int
    sos: int
    eos: int
    symbols: list[str]

    def write(self, folder: Path) -> None:
        text = json.dumps({"version": FORMAT_VERSION, **asdict(self)}, ensure_ascii=False)
        (folder / FILE_NAME).write_text(text, encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> ModelCard:
        try:
            fields = json.loads((folder / FILE_NAME).read_bytes())
            if (version := fields.pop("version")) != FORMAT_VERSION:
                raise ModelError(f"{folder} has model format {version}, which needs a newer voxlane")
            return cls(**fields | {"features": Features(**fields["features"])})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{folder / FILE_NAME} is damaged ({error}): import the model again") from error
