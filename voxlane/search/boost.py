"""How large a hotword's bonus is.

The right bonus is the log of how much likelier the phrase is in this request than the model expects. That grows with
its length, since a long phrase is improbable by chance, and shrinks as the list grows, since each entry of a long list
is less likely to be said. So a short word in a list of thousands gets little, and cannot overwrite common words.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from voxlane.search.phrases import Phrase


@dataclass(frozen=True, slots=True)
class Boost:
    """Scores are natural logs, for a phrase of weight 1."""

    letter: float = 1.2  # for each Latin letter
    character: float = 4.5  # for each Chinese character
    word: float = 3.0  # once, for a phrase with Latin letters
    most_a_word: float = 13.0  # the cap on those two, for each word
    lm_share: float = 0.5  # how much more of all this for each unit of LM weight, since an LM resists rare words
    short_list: int = 100  # lists up to this size get the full bonus
    crowding: float = 2.0  # what is taken off each time the list grows by a factor of e
    least: float = 1.0  # what no list is too long for
    penalty: float = 10.0  # the least that weight -1 costs

    def bonuses(self, patterns: Mapping[str, Phrase], lm_weight: float) -> list[float]:
        wanted = len({phrase.text for phrase in patterns.values() if phrase.weight > 0})
        crowding = self.crowding * math.log(max(1.0, wanted / self.short_list))
        scale = 1 + self.lm_share * lm_weight
        bonuses = []
        for pattern, phrase in patterns.items():
            full = scale * self._by_length(pattern)
            size = max(self.least, full - crowding) if phrase.weight > 0 else max(self.penalty, full)
            bonuses.append(phrase.weight * size)
        return bonuses

    def _by_length(self, pattern: str) -> float:
        spaces, plain = pattern.count(" "), len(pattern.encode("ascii", "ignore"))
        letters, characters = plain - spaces, len(pattern) - plain
        latin = min(self.word + self.letter * letters, self.most_a_word * (spaces - 1)) if letters else 0.0
        return latin + self.character * characters
