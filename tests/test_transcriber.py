import io
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.sounds import RATE, encode, mandarin, silence
from voxlane import AudioError, Transcriber, Vad
from voxlane.evaluation.scoring import score

SAID = "货拉拉搬家又快又好我们明天上午在北京见面"


def words(transcript):
    return [word for segment in transcript.segments for word in segment.words]


def test_a_path_bytes_and_a_file_give_one_transcript(spoken_transcriber, speech_wav):
    transcript = spoken_transcriber.transcribe(speech_wav)
    assert score(SAID, transcript.text, "zh").errors <= 5
    assert (transcript.language, transcript.duration, transcript.warnings) == ("zh", 4.97, ())
    assert all(0 <= word.start < word.end <= 4.97 and 0 < word.confidence <= 1 for word in words(transcript))
    for source in (str(speech_wav), speech_wav.read_bytes(), io.BytesIO(speech_wav.read_bytes())):
        assert spoken_transcriber.transcribe(source) == transcript


def test_channels_are_transcribed_apart_and_sorted_by_time(spoken_transcriber):
    call = encode([np.r_[silence(3), mandarin()], np.r_[mandarin(), silence(3)]])
    segments = spoken_transcriber.transcribe(call).segments
    assert [segment.channel for segment in segments] == [1, 0]
    assert segments[1].start - segments[0].start == pytest.approx(3, abs=0.1)
    assert {segment.channel for segment in spoken_transcriber.transcribe(call, mix_channels=True).segments} == {0}


@pytest.mark.parametrize("kind", [("wav", "pcm_s16le"), ("mp3", "libmp3lame")], ids=str)
def test_identical_channels_are_transcribed_once(spoken_transcriber, kind):
    assert len(spoken_transcriber.transcribe(encode([mandarin()] * 2, *kind)).text) == len(SAID)


@pytest.mark.parametrize("samples", [silence(0), silence(0.005), silence(30), mandarin()[8000:8800]], ids=len)
def test_empty_silent_and_tiny_audio_give_an_empty_transcript(spoken_transcriber, samples):
    transcript = spoken_transcriber.transcribe(encode(samples))
    assert (transcript.text, transcript.segments) == ("", ())
    assert transcript.duration == pytest.approx(len(samples) / RATE)


def test_a_file_of_no_bytes_is_empty_with_a_warning(spoken_transcriber):
    transcript = spoken_transcriber.transcribe(b"")
    assert (transcript.text, transcript.warnings) == ("", ("the file is empty",))


def test_times_hold_and_memory_stays_flat_far_into_a_file(spoken_transcriber, tmp_path):
    def transcribe(minutes):
        path = tmp_path / f"{minutes}.flac"
        path.write_bytes(encode(np.r_[silence(1), mandarin(), silence(60 * minutes), mandarin()], "flac", "flac", 8000))
        tracemalloc.start()
        try:
            return spoken_transcriber.transcribe(path), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (_, short_peak), (transcript, long_peak) = transcribe(2), transcribe(20)
    assert long_peak < 1.2 * short_peak
    early, late = ([word.start for word in segment.words] for segment in transcript.segments)
    assert np.subtract(late, early) == pytest.approx(1200 + len(mandarin()) / RATE, abs=0.1)


def test_unbroken_speech_loses_nothing_at_the_cuts(spoken_transcriber):
    transcript = spoken_transcriber.transcribe(encode(np.tile(mandarin()[4000:-4000], 20)))
    assert len(transcript.segments) >= 4
    assert len(transcript.text) == 20 * len(SAID)


def test_results_depend_on_neither_threads_nor_neighbours(tiny_model, spoken_transcriber):
    files = [encode(np.r_[silence(0.3 * n), mandarin() / (n + 1)]) for n in range(6)]
    alone = [
        Transcriber(spoken_transcriber.model, punct=False, itn=False, threads=1).transcribe(file) for file in files
    ]
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(spoken_transcriber.transcribe, files)) == alone
    first, error, *rest = spoken_transcriber.transcribe_many([files[0], b"not audio", *files[1:]])
    assert isinstance(error, AudioError)
    assert [first, *rest] == alone


def test_a_detector_can_be_replaced_and_runs_on_no_more_threads_than_allowed(spoken_transcriber):
    seen = set()

    def first_two_seconds(samples, rate):
        seen.add(threading.get_ident())
        return (np.arange(len(samples) * 50 // rate) < 100).astype(np.float32)

    transcriber = Transcriber(spoken_transcriber.model, vad=Vad(detector=first_two_seconds), threads=1)
    assert all(0 < t.segments[-1].end < 2.2 for t in transcriber.transcribe_many([encode(mandarin())] * 4))
    assert len(seen) == 1


def test_progress_adds_up_to_one_for_each_file(spoken_transcriber):
    steps = []
    list(spoken_transcriber.transcribe_many([encode(silence(70)), b"bad"], progress=steps.append))
    assert len(steps) > 4
    assert sum(steps) == pytest.approx(2)
