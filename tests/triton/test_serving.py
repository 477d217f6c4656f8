"""The int8 path, on real Triton."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from voxlane.services.common.problems import Problem
from voxlane.services.triton import client
from voxlane.services.triton.client import TritonModel, is_light
from voxlane.services.triton.repository import remove_others, write_model

from tests.servers import free_port, until
from tests.sounds import WENET_MODELS, mandarin
from voxlane import Transcriber
from voxlane.acoustic.model import AcousticModel

HYPOTHESES = [[5, 9, 11], [5, 9, 12, 7], [], [8]]


@pytest.fixture(scope="module")
def local(tiny_model):
    return AcousticModel.load(tiny_model)


@pytest.fixture(scope="module")
def small():
    return AcousticModel.load(WENET_MODELS / "random-old-layout")


@pytest.fixture(scope="module")
def triton(start_triton, local, tmp_path_factory):
    repository = tmp_path_factory.mktemp("serving") / "repository"
    write_model(local.folder, "tiny", repository, instances=1)
    return start_triton(repository)


@pytest.fixture(scope="module")
def remote(triton, local, tmp_path_factory):
    light = tmp_path_factory.mktemp("light")
    for path in local.folder.iterdir():
        if is_light(path.name):
            shutil.copy(path, light)
    assert sorted(path.name for path in light.iterdir()) == ["ctc.onnx", "ctc.weights", "model.json"]
    return triton.model(light, "tiny")


def clips(count, seconds):
    random = np.random.default_rng(0)
    lengths = random.integers(8000 * seconds, 16000 * seconds, count)
    return [np.resize(mandarin(), length) * np.float32(random.uniform(0.05, 1)) for length in lengths]


def test_results_are_the_same_to_the_bit(remote, local):
    for samples in (mandarin(), mandarin()[:10], *clips(1, 40)):
        states = remote.encode(samples)
        assert np.array_equal(states, local.encode(samples))
        assert np.array_equal(remote.log_probs(states), local.log_probs(states))
        for right in (False, True):
            ours, theirs = (model.decoder_scores(states, HYPOTHESES, right) for model in (remote, local))
            assert np.array_equal(ours, theirs)


def test_a_transcriber_gives_the_same_transcript(remote, spoken_transcriber, speech_wav):
    transcript = Transcriber(remote, punct=False, itn=False).transcribe(speech_wav)
    assert transcript.text
    assert transcript == spoken_transcriber.transcribe(speech_wav)


def test_unequal_requests_are_batched_and_do_not_affect_each_other(triton, remote, local):
    features = [local.card.features(samples) for samples in clips(16, 30)]
    features[7] = features[7][:2]  # too short for the subsampling
    before = triton.counts("voxlane-encoder-tiny")
    with ThreadPoolExecutor(16) as pool:
        calls = [pool.submit(remote.encode_features, one) for one in features]
    assert calls.pop(7).exception().code == "internal_error"
    del features[7]
    for call, one in zip(calls, features, strict=True):
        assert np.array_equal(call.result(), local.encode_features(one))
    requests, batches = np.subtract(triton.counts("voxlane-encoder-tiny"), before)
    assert batches < requests - 4


def test_versions_come_and_go_while_triton_runs(triton, remote, small):
    absent = TritonModel(small.folder, "small", triton.address, patience_seconds=0)
    assert not absent.ready()
    with pytest.raises(Problem, match="has not loaded") as raised:
        absent.encode(mandarin())
    assert (raised.value.code, raised.value.passing) == ("resource_unavailable", True)

    write_model(small.folder, "small", triton.repository, instances=2)
    patient = TritonModel(small.folder, "small", triton.address)
    assert np.array_equal(patient.encode(mandarin()), small.encode(mandarin()))

    # With two instances, neither takes a second request while the other could.
    features = [small.card.features(samples) for samples in clips(12, 40)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(patient.encode_features, features))
    assert until(lambda: triton.counts("voxlane-encoder-small") == (13, 13), 5)

    remove_others(triton.repository, {"tiny"})
    until(lambda: not absent.ready())
    assert remote.ready()
    assert triton.log.read_text().count("successfully loaded 'voxlane-encoder-tiny'") == 1


def test_calls_are_spread_over_replicas_and_ride_out_a_restart(triton, start_triton, remote, local):
    second, name = start_triton(triton.repository), "voxlane-encoder-tiny"
    alone, expected = second.model(local.folder, "tiny"), local.encode(mandarin())
    both = TritonModel(local.folder, "tiny", f"ipv4:{triton.address},{second.address}")
    for _ in range(10):
        both.encode(mandarin())
    assert 3 <= second.counts(name)[0] <= 7

    second.kill()
    assert not alone.ready()
    assert all(np.array_equal(both.encode(mandarin()), expected) for _ in range(4))
    restart = threading.Timer(0.2, second.start)
    restart.start()
    assert np.array_equal(alone.encode(mandarin()), expected)
    restart.join()
    second.kill()


def test_a_triton_that_is_down_or_too_slow_is_a_passing_problem(remote, local, monkeypatch):
    down = TritonModel(local.folder, "tiny", f"127.0.0.1:{free_port()}", patience_seconds=0.1)
    assert not down.ready()
    monkeypatch.setattr(client, "DEADLINE_SECONDS", 0.005)
    for model in (down, remote):
        with pytest.raises(Problem) as raised:
            model.encode(clips(1, 40)[0])
        assert (raised.value.code, raised.value.passing) == ("resource_unavailable", True)
        assert "127.0.0.1" not in raised.value.detail
