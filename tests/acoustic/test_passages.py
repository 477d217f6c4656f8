from types import SimpleNamespace

import numpy as np
import pytest

from voxlane.acoustic.passages import encode_passage
from voxlane.acoustic.units import Units
from voxlane.vad.segmenter import Speech

UNITS = Units(("<blank>", "▁to", "▁spokan", "e", "▁i"), 0)


@pytest.mark.parametrize(
    ("heard", "dealt"),
    [
        ([1, 0, 2, 0, 4, 0], [[1, 0, 2], [0, 4, 0]]),
        ([1, 0, 2, 4, 0, 0], [[1, 0, 2], [4, 0, 0]]),
        ([1, 0, 2, 3, 0, 4], [[1, 0, 2, 3], [0, 4]]),
        ([1, 0, 4, 4, 0, 0], [[1, 0], [4, 4, 0, 0]]),
    ],
)
def test_a_word_written_across_a_join_goes_to_one_stretch_whole(heard, dealt):
    states = np.eye(5, dtype=np.float16)[heard]
    model = SimpleNamespace(units=UNITS, frame_seconds=1, encode=lambda _: states, log_probs=lambda rows: rows)
    first, second = encode_passage(model, [Speech(0, start, start + 3, np.ones(3, np.float32)) for start in (0, 10)])
    assert [first.states.argmax(axis=1).tolist(), second.states.argmax(axis=1).tolist()] == dealt
    assert second.start + len(second.states) == 13
