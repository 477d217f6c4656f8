import copy
import tracemalloc
from itertools import cycle, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from tests.live.streams import SAID, finals, partials, pcm16, raw, turns
from tests.sounds import RATE, encode, mandarin, silence
from voxlane import InputError, Transcriber, Vad
from voxlane.live import listeners


@pytest.fixture(scope="module")
def full_context(spoken_transcriber):
    """The same weights, heard as a model that cannot take chunks is."""
    model = copy.copy(spoken_transcriber.model)
    model.streams = False
    return Transcriber(model, punct=False, itn=False)


@pytest.fixture(scope="module", params=["spoken_transcriber", "full_context"])
def transcriber(request):
    return request.getfixturevalue(request.param)


def hear(transcriber, samples, **options):
    return list(transcriber.live(channels=len(np.atleast_2d(samples)), **options).run([pcm16(samples)]))


def sounds_right(segment):
    return Levenshtein.distance(segment.text, "货拉拉搬家又快又好" + SAID) <= 6


def test_partials_grow_while_the_speaker_goes_on_and_a_pause_brings_the_final(transcriber):
    stream, data = transcriber.live(hotwords=["货拉拉"]), pcm16(np.r_[silence(1), turns(1)])
    early = stream.push(data[: 4 * 2 * RATE])
    assert not finals(early) and len(partials(early)) >= 3
    assert partials(early)[-1].text.startswith("货拉拉") and partials(early)[-1].end <= 4
    final = stream.push(data[4 * 2 * RATE :])[-1]
    assert stream.finish() == []
    (offline,) = transcriber.transcribe(encode(np.r_[silence(1), turns(1)]), hotwords=["货拉拉"]).segments
    assert Levenshtein.distance(final.segment.text, offline.text) <= 1
    assert (final.segment.start, final.segment.end) == pytest.approx((offline.start, offline.end), abs=0.1)
    assert [hit.phrase for hit in final.hotwords] == ["货拉拉"]


def test_packet_sizes_change_no_event(transcriber):
    data = raw(np.r_[mandarin()[:40000], silence(0.7), mandarin()[40000:]], "pcm16", 11025) + b"\x01"
    whole = list(transcriber.live(sample_rate=11025).run([data]))
    assert len(finals(whole)) == 2 and partials(whole)

    @settings(max_examples=6)
    @given(st.lists(st.integers(0, 9) | st.integers(0, 30000), min_size=1, max_size=8))
    def check(sizes):
        stream, events, position = transcriber.live(sample_rate=11025), [], 0
        for size in cycle([*sizes, 101]):
            events += stream.push(data[position : position + size])
            if (position := position + size) >= len(data):
                break
        assert events + stream.finish() == whole

    check()


@pytest.mark.parametrize(("encoding", "rate"), [("mulaw", 8000), ("alaw", 8000), ("pcm16", 44101), ("pcm16", 96000)])
def test_any_encoding_and_rate_gives_the_words_at_their_times(spoken_transcriber, encoding, rate):
    stream = spoken_transcriber.live(encoding=encoding, sample_rate=rate)
    (segment,) = finals(stream.run([raw(np.r_[silence(3), mandarin()], encoding, rate)]))
    assert sounds_right(segment) and segment.start == pytest.approx(3.35, abs=0.1)
    assert stream.duration == pytest.approx(3 + len(mandarin()) / RATE, abs=0.01)


def test_channels_stay_apart_unless_they_are_copies_or_mixed(spoken_transcriber):
    first, second = np.r_[mandarin(), silence(6)], np.r_[silence(6), mandarin()]
    heard = finals(hear(spoken_transcriber, [first, second]))
    assert [(segment.channel, int(segment.start)) for segment in heard] == [(0, 0), (1, 6)]
    assert [s.channel for s in finals(hear(spoken_transcriber, [first, second], mix_channels=True))] == [0, 0]
    copied = hear(spoken_transcriber, [first, first])
    assert {event.channel for event in partials(copied)} == {0} and len(finals(copied)) == 1


@pytest.mark.parametrize("seconds", [0.32, 1.28])
def test_the_chunk_size_sets_how_often_partials_come(spoken_transcriber, seconds):
    events = hear(spoken_transcriber, mandarin(), chunk_seconds=seconds)
    assert min(after.end - before.end for before, after in pairwise(partials(events))) == pytest.approx(seconds)
    assert sounds_right(finals(events)[0])


def test_finals_are_the_same_without_partials(transcriber):
    with_partials = hear(transcriber, turns(2))
    assert hear(transcriber, turns(2), partials=False) == [event for event in with_partials if event.type == "final"]


def test_the_best_path_serves_when_there_is_nothing_to_search_with(spoken_transcriber):
    events = hear(Transcriber(spoken_transcriber.model, rescore=False, punct=False), mandarin())
    assert partials(events)[-1].text[:8] == finals(events)[0].text[:8] and sounds_right(finals(events)[0])


def test_quiet_speech_is_heard(spoken_transcriber):
    assert sounds_right(finals(hear(spoken_transcriber, mandarin() / 50))[0])


def test_unbroken_speech_is_cut_at_the_longest_utterance_and_loses_no_word(transcriber):
    short = Transcriber(transcriber.model, vad=Vad(max_seconds=4), punct=False, itn=False)
    heard = finals(hear(short, np.tile(mandarin()[3000:-5000], 4), partials=False))
    assert len(heard) >= 5 and max(segment.end - segment.start for segment in heard) <= 4
    assert all(before.end <= after.start for before, after in pairwise(heard))
    assert sum(len(segment.text) for segment in heard) == pytest.approx(80, abs=2)


def test_trailing_blanks_end_an_utterance_when_the_detector_does_not(spoken_transcriber):
    stream = Transcriber(spoken_transcriber.model, vad="none", punct=False, itn=False).live()
    heard = finals(stream.push(pcm16(turns(2, pause=2))))
    assert len(heard) == 2 and all(map(sounds_right, heard))


def test_words_after_a_short_pause_belong_to_one_utterance_only(spoken_transcriber):
    eager = Transcriber(spoken_transcriber.model, vad=Vad(min_pause_seconds=0.2), punct=False, itn=False)
    heard = finals(hear(eager, turns(3, pause=0), chunk_seconds=0.16))
    assert len(heard) >= 3 and sum(len(segment.text) for segment in heard) == pytest.approx(60, abs=2)


def test_partials_of_a_full_context_model_cost_a_bounded_share(full_context, monkeypatch):
    seconds, encode_samples = [], full_context.model.encode
    monkeypatch.setattr(
        full_context.model, "encode", lambda samples: seconds.append(len(samples) / RATE) or encode_samples(samples)
    )
    speech = np.tile(mandarin()[3000:-5000], 4)
    events = hear(full_context, speech)
    assert len(finals(events)) == 1 and len(partials(events)[-1].text) == pytest.approx(77, abs=6)
    assert max(seconds[:-1]) <= listeners.WINDOW_SECONDS + 0.05
    assert sum(seconds[:-1]) <= listeners.REREADING * len(speech) / RATE


def test_audio_can_be_gathered_for_as_long_as_the_stream_says(transcriber):
    stream, data, step = transcriber.live(), pcm16(turns(1)), 2 * RATE // 25
    waits = []
    for start in range(0, len(data), step):
        waits.append(stream.seconds_wanted)
        assert not stream.push(data[start : start + step]) or waits[-1] <= 0.04 + 1e-6
    assert np.median(waits) > 0.1


def test_a_long_stream_keeps_true_times_in_flat_memory(spoken_transcriber):
    stream = spoken_transcriber.live(sample_rate=11025)
    lap = raw(np.r_[turns(1), silence(16)][: 16 * RATE], "pcm16", 11025)
    starts, sizes = [], []
    tracemalloc.start()
    try:
        for number in range(4):
            (segment,) = finals(stream.push(lap))
            starts.append(segment.start - 16 * number)
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert max(starts) - min(starts) < 0.1 and sizes[-1] - sizes[1] < 100_000


@pytest.mark.parametrize("data", [b"", b"\x01", bytes(700), bytes(64000)])
def test_next_to_no_audio_says_nothing(transcriber, data):
    assert list(transcriber.live().run([data])) == []


@pytest.mark.parametrize(
    "options", [{"encoding": "opus"}, {"sample_rate": 0}, {"channels": 3}, {"chunk_seconds": float("nan")}]
)
def test_a_format_that_cannot_be_streamed_is_named(spoken_transcriber, options):
    with pytest.raises(InputError, match=next(iter(options))):
        spoken_transcriber.live(**options)


def test_a_finished_stream_takes_no_more(spoken_transcriber):
    stream = spoken_transcriber.live()
    stream.finish()
    with pytest.raises(InputError, match="finished"):
        stream.push(b"\0\0")
