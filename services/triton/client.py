"""An acoustic model whose encoder and attention decoders run on Triton."""

import atexit
import threading
from pathlib import Path
from typing import Any

import numpy as np
import tenacity
from cachetools import TTLCache, cached
from numpy.typing import NDArray
from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from voxlane.acoustic.features import Floats
from voxlane.acoustic.model import OUTPUTS, AcousticModel

from ..common.problems import Problem
from .names import GRAPHS, TritonGraph, is_batched, triton_models
from .padding import Tensors, pad_features, pad_tree

# For one call, with its wait in Triton's queue.
DEADLINE_SECONDS = 120.0
READY_SECONDS = 2.0
# Long enough for Triton to restart, or to notice and load a version that has just been published.
PATIENCE_SECONDS = 30.0
# gRPC looks a name up again only when a connection breaks, so a lasting channel would never find added replicas.
CHANNEL_SECONDS = 30.0
CHANNEL_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
]
# Triton is down, is stopping, or has not loaded the model.
ABSENT = {"StatusCode.UNAVAILABLE", "StatusCode.CANCELLED", "StatusCode.NOT_FOUND"}


def is_light(file_name: str) -> bool:
    """Whether a `TritonModel` needs this file of the model's folder."""
    return not file_name.startswith(GRAPHS)


@cached(TTLCache(maxsize=16, ttl=CHANNEL_SECONDS), lock=threading.Lock())
def _connect(address: str) -> InferenceServerClient:
    """One channel for all models and threads. An expired one closes when the last call on it ends."""
    return InferenceServerClient(address, channel_args=CHANNEL_OPTIONS)


atexit.register(_connect.cache_clear)  # any later, and gRPC is too far unloaded to close a channel


def _is_absence(error: BaseException) -> bool:
    return isinstance(error, InferenceServerException) and error.status() in ABSENT


class TritonModel(AcousticModel):
    """Opening one loads the CTC head and connects to nothing. It does not stream."""

    def __init__(self, folder: Path, version: str, address: str, *, patience_seconds: float = PATIENCE_SECONDS) -> None:
        super().__init__(folder, graphs=["ctc"])
        self.version = version
        self._address = address
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_absence),
            wait=tenacity.wait_exponential(0.05, max=1),
            stop=tenacity.stop_after_delay(patience_seconds),
            reraise=True,
        )

    def ready(self) -> bool:
        """Whether a Triton answers, with this version loaded."""
        names = [served.name(self.version) for served in triton_models(self.card)]
        try:
            return all(_connect(self._address).is_model_ready(name, client_timeout=READY_SECONDS) for name in names)
        except InferenceServerException:
            return False

    def _run(self, graph: str, **inputs: NDArray[np.generic]) -> Floats:
        if graph not in GRAPHS:
            return super()._run(graph, **inputs)
        if not is_batched(self.card):
            return self._call(TritonGraph(graph), inputs)[OUTPUTS[graph]]
        if graph == "encoder":
            padded = pad_features(inputs["features"])
            outputs = self._call(TritonGraph(graph, len(padded["features"])), padded)
            return outputs["states"][: outputs["state_lengths"][0]]
        return self._call(TritonGraph(graph), pad_tree(inputs))["scores"][: len(inputs["picks"])]

    def _call(self, served: TritonGraph, inputs: Tensors) -> dict[str, NDArray[Any]]:
        """A request is a batch of one."""
        name = served.name(self.version)
        tensors = [
            InferInput(key, [1, *array.shape], np_to_triton_dtype(array.dtype)).set_data_from_numpy(array[None])
            for key, array in inputs.items()
        ]
        try:
            result = self._retrying(
                lambda: _connect(self._address).infer(name, tensors, client_timeout=DEADLINE_SECONDS)
            )
        except InferenceServerException as error:
            # A job's owner is shown the detail, so Triton's own message, which holds addresses, stays in the cause.
            if _is_absence(error) or error.status() == "StatusCode.DEADLINE_EXCEEDED":
                detail = f"Triton is down, is overloaded or has not loaded {name} ({error.status()})"
                raise Problem("resource_unavailable", detail, passing=True) from error
            raise Problem("internal_error", f"Triton could not run {name} ({error.status()})", passing=True) from error
        return {output.name: result.as_numpy(output.name)[0] for output in result.get_response().outputs}
