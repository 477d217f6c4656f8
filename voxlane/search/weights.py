"""How much each source of knowledge counts, against an acoustic weight of 1. Scores are natural logs."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Weights:
    lm: float = 0.0
    # Paid for each unit. A language model charges for every word, and without this it would favour saying less.
    unit_bonus: float = 0.0
    # The attention decoder's share of the acoustic score in rescoring. CTC has the rest.
    decoder: float = 2 / 3
