"""What building a language model needs to know of the acoustic model, which is not its weights."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from voxlane.acoustic.card import ModelCard
from voxlane.acoustic.store import locate
from voxlane.acoustic.units import Units


@dataclass(frozen=True, slots=True)
class Target:
    units: Units
    language: str
    folder: Path  # holds the tokenizer, if the model has one

    @classmethod
    def of(cls, model: str | Path) -> Target:
        """`model` is `zh`, `en`, a package or an imported folder."""
        folder = locate(model, progress=True)
        card = ModelCard.read(folder)
        return cls(Units(tuple(card.symbols), card.blank), card.language, folder)
