"""Real Triton, from NVIDIA's pytriton wheel. That build has the Python backend and no other."""

import os
import platform
import shutil
import sys
import sysconfig
from importlib.metadata import version

from tests.stack.programs import Unavailable, installed, run

PYTHON = sysconfig.get_python_version()
SERVER = f"lib/python{PYTHON}/site-packages/pytriton/tritonserver"
PYTRITON, ONNXRUNTIME = "0.7.0", version("onnxruntime")


def _install(folder):
    run("uv", "venv", "--python", sys.executable, folder)
    install = ["uv", "pip", "install", "--python", folder, "--compile-bytecode"]
    run(*install, "--no-deps", f"nvidia-pytriton=={PYTRITON}")
    # Under numpy 2 this Triton says that it is ready, and returns wrong tensors.
    run(*install, "numpy<2", f"onnxruntime=={ONNXRUNTIME}")
    server = folder / SERVER
    shutil.copy(server / "python_backend_stubs" / PYTHON / "triton_python_backend_stub", server / "backends/python")


def triton_command(repository, grpc_port, http_port, poll_seconds=1):
    """The arguments and the whole environment of a Triton that follows `repository`, on loopback."""
    if platform.system() != "Linux":
        raise Unavailable("Triton runs only on Linux")
    folder = installed(f"pytriton-{PYTRITON}-onnxruntime-{ONNXRUNTIME}-python-{PYTHON}", _install)
    options = {
        "model-repository": repository,
        "model-control-mode": "poll",
        "repository-poll-secs": poll_seconds,
        "backend-directory": folder / SERVER / "backends",
        "grpc-address": "127.0.0.1",
        "grpc-port": grpc_port,
        "http-address": "127.0.0.1",
        "http-port": http_port,
        "allow-metrics": "false",
    }
    environment = os.environ | {
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",  # the backend takes the first python3's packages
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        "ORT_DISABLE_TELEMETRY": "1",
    }
    argv = [str(folder / SERVER / "bin/tritonserver"), *(f"--{name}={value}" for name, value in options.items())]
    return [*argv, "--disable-auto-complete-config"], environment
