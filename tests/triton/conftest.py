import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from tritonclient.grpc import InferenceServerClient
from voxlane.services.triton.client import CHANNEL_OPTIONS, TritonModel

from tests.servers import free_port, until
from tests.stack.triton import triton_command


class Triton:
    def __init__(self, repository):
        repository.mkdir(exist_ok=True)
        self.repository, self.port, self.log = repository, free_port(), repository.with_suffix(".log")
        self.address = f"127.0.0.1:{self.port}"
        self.command, self.environment = triton_command(repository, self.port, free_port())
        self.client = InferenceServerClient(self.address, channel_args=CHANNEL_OPTIONS)

    def start(self):
        # Triton names its shared memory by this prefix, and a killed one cannot remove it.
        command = [*self.command, f"--backend-config=python,shm-region-prefix-name=voxlane-test-{self.port}-"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for region in Path("/dev/shm").glob(f"voxlane-test-{self.port}-*"):
            region.unlink()

    def model(self, folder, version, **options):
        """A client, once the version is loaded."""
        model = TritonModel(folder, version, self.address, **options)

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            return model.ready()

        until(ready)
        return model

    def counts(self, name):
        """How many requests the model has answered, and in how many batches."""
        (statistics,) = self.client.get_inference_statistics(name).model_stats
        return statistics.inference_count, statistics.execution_count


@pytest.fixture(scope="module")
def start_triton(tmp_path_factory):
    started = []

    def start(repository=None):
        started.append(Triton(repository or tmp_path_factory.mktemp("triton") / "repository"))
        started[-1].start()
        return started[-1]

    yield start
    for triton in started:
        triton.client.close()
        triton.kill()
