import numpy as np
import pytest

from tests.sounds import EXAMPLES, RATE, decode, mandarin, silence
from voxlane import Vad, WebRtcDetector
from voxlane.vad.segmenter import Segmenter

rng = np.random.default_rng(0)
TIME = np.arange(20 * RATE) / RATE


def note(hertz, decay=0.0):
    return sum(np.sin(2 * np.pi * k * hertz * TIME) / k for k in range(1, 7)) * np.exp(-decay * (TIME % 0.4))


NOISES = {
    "rain": rng.normal(size=len(TIME)),
    "engine": note(47) + np.convolve(rng.normal(size=len(TIME)), np.ones(30) / 5, "same"),
    "ring tone": np.sin(2 * np.pi * 450 * TIME) * (TIME % 5 < 1),
    "music": note(220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12], 50).repeat(len(TIME) // 50) / 12), 5) + note(110),
}


def kept(samples, vad=None, rate=RATE):
    segmenter = Segmenter(vad or Vad(), rate)
    mask = np.zeros(len(samples), bool)
    for speech in segmenter.push(samples[None].astype(np.float32)) + segmenter.finish():
        mask[round(speech.start * rate) : round(speech.end * rate)] = True
    return mask


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("gain_db", [0, -20, -40])
def test_a_call_is_found_at_any_level(gain_db, rate):
    caller = decode(EXAMPLES / "call.opus", rate)[0][1]
    mask = kept(np.round(caller * 10 ** (gain_db / 20) * 32768) / 32768, rate=rate)
    assert mask[np.abs(caller) > 0.02].mean() > 0.999
    assert mask.mean() < 0.6


@pytest.mark.parametrize("name", NOISES)
def test_noise_is_kept_out_and_speech_over_it_is_found(name):
    noise = NOISES[name] / NOISES[name].std() * mandarin().std() * 10 ** (-5 / 20)
    assert kept(noise).mean() < 0.05
    speech = np.concatenate([silence(7), mandarin(), silence(13)])[: len(noise)]
    assert kept(noise + speech)[np.abs(speech) > 0.05].mean() > 0.98


def test_it_is_the_second_check_that_keeps_music_out():
    assert kept(0.1 * NOISES["music"], Vad(detector=WebRtcDetector(second_check=False))).mean() > 0.9
