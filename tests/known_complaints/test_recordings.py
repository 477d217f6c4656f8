"""What users of other recognisers report about times, channels, length and memory, tried on this one."""

import gc
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

from tests.sounds import RATE, decode, encode, mandarin, silence
from tests.text.builders import said, words_of
from voxlane import Transcriber
from voxlane.acoustic.store import import_model
from voxlane.audio import Recording
from voxlane.text.writer import Writer


@pytest.mark.parametrize("rate", [11025, 22050])
def test_time_does_not_drift_over_an_hour_at_a_rate_that_does_not_divide(tmp_path, rate):
    header = b".snd" + b"".join(value.to_bytes(4, "big") for value in (24, 0xFFFFFFFF, 2, rate, 1))
    with (tmp_path / "hour.au").open("wb") as file:
        file.write(header)
        file.seek(3600 * rate, os.SEEK_CUR)
        file.write(b"\x7f" + bytes(rate))
    position, click = 0, None
    with Recording(tmp_path / "hour.au", RATE) as recording:
        for block in recording.blocks():
            click = position + block.argmax() if block.max() > 0.5 else click
            position += block.shape[1]
    assert click == pytest.approx(3600 * RATE, abs=1)


def test_digits_do_not_move_the_words_after_them():
    heard = said("zh", "一共三百五十元电话是一三八零零一三八零零零谢谢|" * 50)
    before, after = words_of(heard), words_of(Writer("zh").write(heard))
    assert len(after) < len(before) / 2
    assert (after[-1].start, after[-1].end) == (before[-1].start, before[-1].end)


@pytest.mark.parametrize(("container", "codec"), [("wav", "pcm_mulaw"), ("mp3", "libmp3lame")])
def test_an_8_khz_stereo_call_keeps_its_length_its_second_half_and_its_sides(spoken_transcriber, container, codec):
    side = np.r_[mandarin(), silence(83)][: 83 * RATE]
    transcript = spoken_transcriber.transcribe(encode([side, np.roll(side, 77 * RATE)], container, codec, 8000))
    assert transcript.duration == pytest.approx(83, abs=0.1)
    left, right = transcript.segments
    assert (left.channel, right.channel, len(left.text), len(right.text)) == (0, 1, 20, 20)
    assert right.start - left.start == pytest.approx(77, abs=0.1)


def test_four_minutes_with_no_detector_do_not_overrun_the_encoder(spoken_transcriber):
    whole = Transcriber(spoken_transcriber.model, vad="none", punct=False, itn=False, rescore=False)
    transcript = whole.transcribe(encode(np.tile(mandarin(), 50)))
    assert transcript.duration > 240
    assert len(transcript.text) == pytest.approx(50 * 20, abs=5)


@pytest.mark.parametrize("level", [1, 0.03])
def test_a_soft_onset_after_noise_is_not_clipped_and_the_noise_is_not_text(spoken_transcriber, level):
    speech = mandarin() * np.minimum(1, np.linspace(0.05, 10, len(mandarin())))
    samples = np.r_[silence(8), speech, silence(8)]
    samples += np.random.default_rng(0).normal(0, 0.002, len(samples))
    (stretch,) = spoken_transcriber.encode(encode(level * samples))
    onset = 8 + np.flatnonzero(np.abs(mandarin()) > 0.01)[0] / RATE
    assert onset - 1 < stretch.start < onset
    assert stretch.end < 9 + len(speech) / RATE


def test_int8_deletes_nothing_that_fp32_hears(spoken_transcriber, tiny_model, tmp_path):
    import_model(tiny_model, tmp_path / "fp32", precision="fp32")
    full = Transcriber(tmp_path / "fp32", punct=False, itn=False)
    for level in (1, 0.01):
        file = encode(level * mandarin())
        assert len(spoken_transcriber.transcribe(file).text) == len(full.transcribe(file).text) == 20


def test_requests_with_lists_of_their_own_leave_no_memory_or_threads_behind(spoken_transcriber):
    clip = encode(mandarin()[: 2 * RATE])

    def serve(numbers):
        for number in numbers:
            list(spoken_transcriber.transcribe_many([clip], hotwords=[f"{number}号{each}路" for each in range(50)]))
        gc.collect()
        sys._clear_type_cache()  # which is bounded, but takes hundreds of calls to fill
        return tracemalloc.get_traced_memory()[0], threading.active_count()

    serve(range(3))
    tracemalloc.start()
    try:
        (early, threads_early), (late, threads_late) = serve(range(3, 10)), serve(range(10, 50))
    finally:
        tracemalloc.stop()
    assert late - early < 40 * 1000
    assert threads_late <= threads_early + 3  # the last call's may still be ending


def test_a_warm_start_says_nothing_and_does_not_load_the_compiler(spoken_transcriber, tiny_model, speech_wav):
    spoken_transcriber.transcribe(speech_wav, hotwords=["见面"])
    code = (
        "import sys, voxlane; print(voxlane.Transcriber(sys.argv[1]).transcribe(sys.argv[2], hotwords=['见面']).text)"
    )
    check = "; assert 'numba.np.arraymath' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code + check, tiny_model, speech_wav], capture_output=True)
    assert (result.returncode, result.stderr, "见面" in result.stdout.decode()) == (0, b"", True)


def test_the_first_search_says_that_it_is_compiling(tmp_path):
    code = "from voxlane.search.trie import Trie; Trie.of([' a '], [1.0]); Trie.of([' b '], [1.0])"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment, check=True)
    assert result.stderr.count("Compiling the search") == 1


def test_mp3_inside_a_wav_that_claims_to_be_pcm_is_still_found():
    mp3, wav = encode(mandarin(), "mp3", "libmp3lame"), encode(mandarin())
    start = wav.index(b"data")
    disguised = b"RIFF" + (start + len(mp3)).to_bytes(4, "little") + wav[8 : start + 4] + len(mp3).to_bytes(4, "little")
    assert decode(disguised + mp3)[1].duration == pytest.approx(len(mandarin()) / RATE, abs=0.2)
