"""How much of the search space is given up for speed. Scores are natural logs."""

import math
from typing import NamedTuple


class Pruning(NamedTuple):
    width: int = 16  # hypotheses kept
    beam: float = 7.0  # how far behind the best score a hypothesis may be
    units: int = 32  # units tried in a frame
    unit_beam: float = 14.0  # how far behind the frame's best a unit may be
    sure_blank: float = math.log(0.999)  # a frame whose blank scores more than this is skipped
    paths: int = 8  # graph paths kept for a hypothesis
    path_beam: float = 4.0  # how far behind a path may be

    def widened(self, lm_weight: float) -> "Pruning":
        """The more the language model counts, the more ground a hypothesis can make up on its next units."""
        return self._replace(beam=self.beam + 4 * lm_weight)
