from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sounds import RATE, mandarin, silence
from voxlane import InputError, Vad
from voxlane.vad.frames import split_frames
from voxlane.vad.segmenter import Segmenter


def loudness(samples, rate):
    return np.abs(split_frames(samples, rate)).max(axis=1)


def segment(samples, vad, rate=RATE, block=10**9):
    samples, segmenter = np.atleast_2d(samples).astype(np.float32), Segmenter(vad, rate)
    found = [
        s for start in range(0, samples.shape[1], block) for s in segmenter.push(samples[:, start : start + block])
    ]
    return found + segmenter.finish()


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.4, 1]), st.integers(4, 30) | st.integers(4, 2500)), min_size=1, max_size=14
    ),
    st.builds(
        Vad,
        detector=st.just(loudness),
        min_pause_seconds=st.sampled_from([0, 0.5, 4]),
        pad_before_seconds=st.sampled_from([0, 0.14, 1]),
        pad_after_seconds=st.sampled_from([0, 0.04, 1]),
        max_seconds=st.sampled_from([2, 25]),
    ),
    st.integers(100, 9000),
)
def test_all_speech_comes_out_once_in_bounded_pieces_however_it_arrives(runs, vad, block):
    rate = 100
    samples = np.concatenate([np.full(2 * frames, level, np.float32) for level, frames in runs])
    found = segment(samples, vad, rate)
    covered = np.zeros(len(samples), int)
    for speech in found:
        place = slice(round(speech.start * rate), round(speech.end * rate))
        covered[place] += 1
        assert np.array_equal(speech.samples, samples[place])
        assert 0 < speech.end - speech.start <= vad.max_seconds + 1e-6
    assert covered.max() <= 1
    assert covered[samples == 1].all()
    assert [(s.start, s.end) for s in segment(samples, vad, rate, block)] == [(s.start, s.end) for s in found]


def test_speech_is_padded_and_split_only_at_real_pauses():
    parts = [silence(1), silence(1) + 1, silence(0.3), silence(1) + 1, silence(2), silence(1) + 1]
    found = segment(np.concatenate(parts), Vad(detector=loudness, pad_before_seconds=0.2, pad_after_seconds=0.1))
    assert [(round(s.start, 2), round(s.end, 2)) for s in found] == [(0.8, 3.4), (5.1, 6.3)]


def test_long_speech_is_cut_at_its_quietest_point():
    samples = np.random.default_rng(0).normal(size=60 * RATE)
    for second in (19, 40):
        samples[second * RATE - 1600 : second * RATE + 1600] *= 0.1
    found = segment(samples, Vad.named("none"))
    assert [speech.end for speech in found] == pytest.approx([19, 40, 60], abs=0.05)
    assert all(first.end == second.start for first, second in pairwise(found))


@pytest.mark.parametrize(
    ("gains", "channels"),
    [((1, 1), [0]), ((1, -1), [0]), ((0.05, 1), [1]), ((0.85, 0.92, 1), [0]), ((0, 1), [1])],
)
def test_a_sound_on_several_channels_is_kept_once(gains, channels):
    assert sorted({speech.channel for speech in segment(np.outer(gains, mandarin()), Vad())}) == channels


def test_two_people_talking_at_once_are_both_kept():
    assert {speech.channel for speech in segment([mandarin(), np.roll(mandarin(), 900)], Vad())} == {0, 1}


def test_settings_out_of_range_are_refused():
    with pytest.raises(InputError, match="max_seconds is 90"):
        Vad(max_seconds=90)
