"""Triton's Python backend, running one of voxlane's graphs on the CPU.

This file is copied into the model repository and runs inside Triton, which has numpy and onnxruntime but no voxlane.
"""

import json
import os
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._output = config["output"][0]["name"]
        # As in voxlane.acoustic.runtime, so that the results are the same to the bit.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        path = Path(__file__).with_name(config["parameters"]["graph"]["string_value"])
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> None:
        """Requests run apart, because int8 takes its scales from the whole input. Each is answered once it is done."""
        for request in requests:
            request.get_response_sender().send(self._answer(request), triton.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def _answer(self, request: Any) -> Any:
        try:
            inputs = {}
            for tensor in request.inputs():
                (inputs[tensor.name()],) = tensor.as_numpy()  # a request is a batch of one
            (output,) = self._session.run([self._output], inputs)
        except Exception as error:  # raised from `execute`, it would fail the whole batch
            return triton.InferenceResponse(error=triton.TritonError(str(error), triton.TritonError.INVALID_ARG))
        return triton.InferenceResponse([triton.Tensor(self._output, output[None])])
