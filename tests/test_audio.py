import io
import os
import socket
import struct
import threading

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sounds import RATE, decode, encode, mandarin, silence
from voxlane import AudioError
from voxlane.audio import Recording

KINDS = [
    *(("wav", f"pcm_{kind}", 8000) for kind in ("u8", "alaw", "mulaw")),
    *(("wav", f"pcm_{kind}", rate) for kind, rate in [("s24le", 48000), ("s32le", 96000), ("f32le", 22050)]),
    ("wav", "pcm_f64le", 11025),
    ("wav", "adpcm_ima_wav", 8000),
    ("wav", "adpcm_ms", 8000),
    ("mp3", "libmp3lame", 44100),
    ("adts", "aac", 16000),
    ("ipod", "aac", 44100),
    ("ogg", "libopus", 48000),
    ("webm", "libopus", 48000),
    ("flac", "flac", 16000),
    ("mpegts", "mp2", 32000),
]


def speech_as(container, codec, rate):
    return encode(mandarin(), container, codec, rate)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_each_format_decodes_whole_and_without_warning(kind):
    samples, recording = decode(speech_as(*kind))
    assert recording.duration == pytest.approx(len(mandarin()) / RATE, abs=0.26)
    assert samples.std() == pytest.approx(mandarin().std(), rel=0.25)
    assert recording.warnings == []


@pytest.mark.parametrize(
    "kind",
    [kind for kind in KINDS if kind[1] != "pcm_f64le" and kind[0] in ("wav", "mp3", "ogg", "webm", "flac")],
    ids=str,
)
def test_a_cut_off_file_gives_what_it_holds_with_a_warning(kind):
    data = speech_as(*kind)
    _, recording = decode(data[: len(data) * 2 // 3])
    assert 2 < recording.duration < 4
    assert "cut off" in recording.warnings[0]


def test_a_wav_whose_recorder_never_wrote_the_length_is_whole():
    data = bytearray(encode(mandarin()))
    for filler in (0, 0xFFFFFFFF):
        struct.pack_into("<I", data, 4, filler)
        struct.pack_into("<I", data, data.index(b"data") + 4, filler)
        samples, recording = decode(bytes(data))
        assert (samples.shape[1], recording.warnings) == (len(mandarin()), [])


def test_amr_keeps_its_length_through_the_silences_that_phones_leave_out():
    voiced, comfort_noise, nothing = b"\x3c" + bytes(range(31)), b"\x44" + bytes(5), b"\x7c"
    _, recording = decode(b"#!AMR\n" + (voiced * 42 + comfort_noise + nothing * 7) * 5)
    assert (recording.duration, recording.warnings) == (pytest.approx(5.0, abs=0.01), [])


def test_channels_stay_apart_unless_mixed():
    data = encode([mandarin(), 0 * mandarin()])
    samples, _ = decode(data)
    assert np.array_equal(samples, [mandarin(), 0 * mandarin()])
    with Recording(data, RATE, mix_channels=True) as recording:
        assert np.array_equal(next(recording.blocks()), [mandarin() / 2])


def test_the_sound_of_a_video_keeps_its_place_and_its_gaps():
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as output:
        video = output.add_stream("mpeg4", 1, width=16, height=16)
        audio = output.add_stream("pcm_f32le", RATE, layout="mono")
        for _ in range(12):
            output.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")))
        for second in (2, 3, 7):
            frame = av.AudioFrame.from_ndarray(np.full((1, RATE), 0.5, np.float32), "flt", "mono")
            frame.sample_rate, frame.pts = RATE, second * RATE
            output.mux(audio.encode(frame))
    samples, recording = decode(file.getvalue())
    assert samples[0, RATE // 2 :: RATE].tolist() == [0, 0, 0.5, 0.5, 0, 0, 0, 0.5]
    assert recording.warnings == []


def test_joined_files_of_different_rates_are_read_to_the_end():
    _, recording = decode(speech_as("adts", "aac", 16000) + speech_as("adts", "aac", 44100))
    assert recording.duration == pytest.approx(2 * len(mandarin()) / RATE, abs=0.4)


def test_a_pipe_is_read_even_when_the_format_must_seek():
    reading, writing = os.pipe()

    def feed():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(speech_as("ipod", "aac", 44100))

    threading.Thread(target=feed).start()
    with os.fdopen(reading, "rb") as pipe:
        assert decode(pipe)[1].duration > 4.9


def test_values_that_are_not_numbers_become_silence():
    samples, recording = decode(encode(np.r_[mandarin(), np.nan, np.inf], codec="pcm_f32le"))
    assert np.isfinite(samples).all()
    assert recording.warnings


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:5,\nreal.wav\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:5,\n{url}/real.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile real.wav\n",
    ],
)
@pytest.mark.parametrize("name", ["list.m3u8", "list.wav"])
def test_a_playlist_opens_nothing_else(tmp_path, monkeypatch, text, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.wav").write_bytes(encode(mandarin()))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (tmp_path / name).write_text(text.format(url=url))
        for source in (name, f"{url}/real.wav", "concat:real.wav|real.wav"):
            with pytest.raises(AudioError):
                decode(source)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("name", ["notes.txt", "notes.wav", "notes.mp3", "notes.m4a", "notes.flac", "notes.aac"])
def test_a_file_that_is_not_audio_is_named_in_one_line(tmp_path, name):
    (tmp_path / name).write_text("Dear driver, this is not a recording.\n" * 200)
    with pytest.raises(AudioError, match=f"^[^\n]*{name}: not audio[^\n]*$"):
        decode(tmp_path / name)


def test_limits_are_refused_before_decoding():
    with pytest.raises(AudioError, match="16 channels"):
        Recording(encode(np.zeros((16, 100))), RATE)
    assert decode(encode(np.zeros((8, 100))))[0].shape == (8, 100)
    slow = bytearray(encode(silence(10), codec="pcm_u8"))
    struct.pack_into("<II", slow, 24, 1, 1)  # one sample a second makes it 44 hours
    with pytest.raises(AudioError, match="24 hours"):
        Recording(bytes(slow), RATE)


@settings(max_examples=60)
@given(st.sampled_from(KINDS), st.randoms(use_true_random=False))
def test_a_damaged_file_gives_audio_or_an_audio_error(kind, random):
    data = bytearray(encode(mandarin()[:8000], *kind))
    for _ in range(6):
        data[random.randrange(min(len(data), random.choice([64, 10**6])))] = random.randrange(256)
    try:
        with Recording(bytes(data), RATE) as recording:
            block = next(recording.blocks(), silence(0))
    except AudioError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(block).all()
