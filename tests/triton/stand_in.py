"""A model.py that does on the CPU what Triton's ONNX Runtime backend does: join a batch, run it once, deal it back."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments):
        config = json.loads(arguments["model_config"])
        self.inputs, self.outputs = ([tensor["name"] for tensor in config[side]] for side in ("input", "output"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(next(Path(__file__).parent.glob("*.onnx")), options)

    def execute(self, requests):
        batch = {
            name: np.concatenate([triton.get_input_tensor_by_name(request, name).as_numpy() for request in requests])
            for name in self.inputs
        }
        outputs = dict(zip(self.outputs, self.session.run(self.outputs, batch), strict=True))
        return [
            triton.InferenceResponse([triton.Tensor(name, rows[index, None]) for name, rows in outputs.items()])
            for index in range(len(requests))
        ]
