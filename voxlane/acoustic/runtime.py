"""ONNX Runtime, set up one way."""

from pathlib import Path

import onnxruntime

from voxlane.errors import ModelError


def open_session(path: Path, *, gpu: bool = False) -> onnxruntime.InferenceSession:
    """A session that computes on the thread that calls it. Callers run several stretches of speech side by side."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for every input length it has seen
    options.log_severity_level = 4  # failures are raised as well
    providers = ["CPUExecutionProvider"]
    if gpu and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, "CUDAExecutionProvider")
    try:
        return onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # its exceptions share no narrower base
        raise ModelError(f"{path} cannot be loaded ({' '.join(str(error).split())})") from error
