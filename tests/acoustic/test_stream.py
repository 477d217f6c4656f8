import shutil
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sounds import WENET_MODELS, mandarin
from voxlane import AudioError, InputError, ModelError
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import import_model

CAUSAL = ["tiny-mandarin", "random-new-layout"]
CHUNKINGS = {"encoder_out_chunk16": (16, None), "encoder_out_chunk8_left2": (8, 2)}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    @cache
    def load(package, precision="int8"):
        import_model(WENET_MODELS / package, folder := tmp_path_factory.mktemp(precision), precision=precision)
        return AcousticModel(folder)

    return load


def streamed(stream, *pieces):
    return np.concatenate([*map(stream.push, pieces), stream.finish()])


@pytest.mark.parametrize("package", CAUSAL)
@pytest.mark.parametrize("name", CHUNKINGS)
def test_fp32_chunks_give_wenets_own_outputs(imported, package, name):
    stream, unrounded = imported(package, "fp32").open_stream(*CHUNKINGS[name]), []
    encode = stream.encode_chunk
    stream.encode_chunk = lambda samples: unrounded.append(encode(samples)) or unrounded[-1]
    states = streamed(stream, mandarin())
    assert np.abs(np.concatenate(unrounded) - np.load(WENET_MODELS / f"expected/{package}.npz")[name]).max() < 1e-3
    assert np.array_equal(states, np.concatenate(unrounded).astype(np.float16))


@pytest.mark.parametrize("package", CAUSAL)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp16", 0.02), ("int8", 0.1)])
def test_lower_precisions_stay_close(imported, package, precision, tolerance):
    expected = np.load(WENET_MODELS / f"expected/{package}.npz")
    for name, chunking in CHUNKINGS.items():
        states = streamed(imported(package, precision).open_stream(*chunking), mandarin())
        assert np.abs(states - expected[name]).max() < tolerance


def test_one_chunk_that_holds_everything_is_the_offline_encoder(imported):
    model = imported("tiny-mandarin")
    assert np.array_equal(streamed(model.open_stream(1000), mandarin()), model.encode(mandarin()))


@settings(max_examples=25)
@given(
    package=st.sampled_from(CAUSAL),
    chunk_frames=st.integers(1, 20),
    left_chunks=st.none() | st.integers(0, 3),
    cuts=st.lists(st.integers(0, 24000), max_size=8).map(sorted),
    length=st.integers(3200, 24000),
)
def test_how_samples_are_split_changes_nothing(imported, package, chunk_frames, left_chunks, cuts, length):
    model, samples = imported(package), mandarin()[:length]
    whole = streamed(model.open_stream(chunk_frames, left_chunks), samples)
    assert np.array_equal(streamed(model.open_stream(chunk_frames, left_chunks), *np.split(samples, cuts)), whole)
    assert whole.shape == model.encode(samples).shape


def test_a_chunk_comes_with_the_sample_that_completes_it(imported):
    stream = imported("tiny-mandarin").open_stream(16)
    for wanted in (10240 + 720, 10240):
        assert stream.samples_wanted == wanted
        assert len(stream.push(mandarin()[: wanted - 1])) == 0
        assert len(stream.push(mandarin()[:1])) == 16
    assert stream.finish().shape == (0, 96)


def test_a_stream_ends_at_the_longest_input_or_when_it_is_finished(imported):
    model = imported("random-new-layout")
    full, finished = model.open_stream(32, 1), model.open_stream()
    samples = np.resize(mandarin(), 40 * 16000)
    assert len(streamed(model.open_stream(32), samples)) == len(model.encode(samples))
    full.push(samples)
    finished.finish()
    for stream in (full, finished):
        with pytest.raises(AudioError, match="at most 40 s"):
            stream.push(samples[:1])
    for chunking in ((0, None), (16, -1)):
        with pytest.raises(InputError, match="chunk_frames must be"):
            model.open_stream(*chunking)


def test_only_a_causal_model_that_was_trained_on_chunks_streams(imported, tmp_path):
    source = shutil.copytree(WENET_MODELS / "random-new-layout", tmp_path / "source")
    config = source / "train.yaml"
    config.write_text(config.read_text().replace("use_dynamic_chunk: true", "use_dynamic_chunk: false"))
    whole = AcousticModel.load(source)
    for model in (whole, imported("random-old-layout")):
        assert not model.streams
        with pytest.raises(ModelError, match="cannot stream"):
            model.open_stream()
    assert np.array_equal(whole.encode(mandarin()), imported("random-new-layout").encode(mandarin()))
