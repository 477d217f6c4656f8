"""The fp16 path, as far as it goes without a GPU or Triton's ONNX Runtime backend."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2 as schema
from voxlane.services.triton.client import is_light
from voxlane.services.triton.repository import remove_others, write_model

from tests.sounds import mandarin
from voxlane import ModelError
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.runtime import open_session
from voxlane.acoustic.store import import_model

TYPES = {"tensor(float)": schema.TYPE_FP32, "tensor(int64)": schema.TYPE_INT64}


@pytest.fixture(scope="module")
def local(tiny_model, tmp_path_factory):
    import_model(tiny_model, folder := tmp_path_factory.mktemp("fp16"), precision="fp16")
    return AcousticModel(folder)


def configs(folder, repository):
    write_model(folder, "half", repository, instances=1)
    return {
        path: text_format.Parse((path / "config.pbtxt").read_text(), schema.ModelConfig())
        for path in repository.iterdir()
    }


@pytest.fixture(scope="module")
def triton(start_triton, local, tmp_path_factory):
    """Serves the real configurations, with another backend and device, and a longer wait for batch-mates."""
    repository = tmp_path_factory.mktemp("gpu") / "repository"
    for path, config in configs(local.folder, repository).items():
        config.backend, config.default_model_filename = "python", ""
        config.instance_group[0].kind = schema.ModelInstanceGroup.KIND_CPU
        config.dynamic_batching.max_queue_delay_microseconds = 200_000
        (path / "config.pbtxt").write_text(text_format.MessageToString(config))
        shutil.copy(Path(__file__).with_name("stand_in.py"), path / "1/model.py")
        (path / "1/__pycache__").touch()
    return start_triton(repository)


def test_configurations_pass_the_checks_of_the_onnx_runtime_backend(local, tmp_path):
    """The checks are those of ValidateInputs and ValidateOutputs in its source."""
    written = configs(local.folder, tmp_path)
    assert len(written) == 7
    for path, config in written.items():
        assert (config.backend, config.instance_group[0].kind) == ("onnxruntime", schema.ModelInstanceGroup.KIND_GPU)
        assert config.max_batch_size > 1 and config.HasField("dynamic_batching")
        assert not is_light(config.default_model_filename)
        session = open_session(path / "1" / config.default_model_filename)
        for stated, real in ((config.input, session.get_inputs()), (config.output, session.get_outputs())):
            assert [(one.name, one.data_type) for one in stated] == [(one.name, TYPES[one.type]) for one in real]
            for one, tensor in zip(stated, real, strict=True):
                batch, *shape = tensor.shape
                assert not isinstance(batch, int)
                assert all(dim == size for dim, size in zip(one.dims, shape, strict=True) if isinstance(size, int))
    remove_others(tmp_path, [])
    assert not list(tmp_path.iterdir())


def test_mixed_lengths_are_batched_and_give_the_results_of_one_at_a_time(triton, local):
    remote = triton.model(local.folder, "half")
    clips = [np.resize(mandarin(), round(seconds * 16000)) for seconds in (0.01, 3, 1, 4.9, 2.5, 3.3, 2.2, 7, 13, 40)]
    with ThreadPoolExecutor(len(clips)) as pool:
        encoded = list(pool.map(remote.encode, clips))
        for samples, states in zip(clips, encoded, strict=True):
            np.testing.assert_allclose(states, local.encode(samples), atol=0.02)
        trees = [[[5 + index] * (1 + len(states) // 8), [5, 9], []] for index, states in enumerate(encoded)]
        trees[-1] += [[unit] * 100 for unit in range(20, 31)]  # past the smallest shape in every way
        for right in (False, True):
            scored = pool.map(remote.decoder_scores, encoded, trees, [right] * len(trees))
            for states, tree, scores in zip(encoded, trees, scored, strict=True):
                assert scores == pytest.approx(local.decoder_scores(states, tree, right), rel=2e-3, abs=0.02)
    for name, requests in (("encoder250", 4), ("encoder500", 3), ("left", 10)):
        answered, batches = triton.counts(f"voxlane-{name}-half")
        assert batches < answered == requests


def test_an_fp16_folder_from_before_batching_is_refused(local, tmp_path):
    folder = shutil.copytree(local.folder, tmp_path / "model", ignore=shutil.ignore_patterns("*-batch.onnx"))
    with pytest.raises(ModelError, match="import it again"):
        write_model(folder, "half", tmp_path / "repository", instances=1)
