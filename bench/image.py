"""Builds both images with buildah, and uses each: `sudo python bench/image.py [--debootstrap] [--model en]`.

With --debootstrap the base is made from Debian's packages and this Python, for a machine with no image registry.
It needs buildah and runc, takes several minutes, and removes what it builds.
"""

import argparse
import json
import shutil
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from voxlane.services.triton.client import TritonModel
from voxlane.services.triton.repository import write_model

from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import locate

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.servers import free_port  # noqa: E402
from tests.stack.processes import Process, answers  # noqa: E402

RUNTIME = ["--runtime", "runc", "--network", "host"]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments):
    return subprocess.run(["buildah", *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def container(stack, image):
    name = buildah("from", "--pull-never", image)
    stack.callback(buildah, "rm", name)
    return name


def debian(stack):
    """With this Python, since bookworm's is too old, and the certificates that this machine trusts."""
    name = container(stack, "scratch")
    root, packages = Path(buildah("mount", name)), "ca-certificates,libexpat1,libffi8,libsqlite3-0,libreadline8"
    command = ["debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", root]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    unwanted = shutil.ignore_patterns("site-packages", "test")
    shutil.copytree(sys.base_prefix, root / "usr/local", symlinks=True, ignore=unwanted, dirs_exist_ok=True)
    subprocess.run(["ldconfig", "-r", root], check=True)
    buildah("copy", name, ssl.get_default_verify_paths().cafile, CERTIFICATES)
    variables = [f"SSL_CERT_FILE={CERTIFICATES}", f"PIP_CERT={CERTIFICATES}", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"]
    buildah("config", *(f"--env={variable}" for variable in variables), name)
    image = buildah("commit", "--quiet", name)
    stack.callback(buildah, "rmi", image)
    return ["--pull-never", "--build-arg", f"BASE={image}"]


def build(stack, name, options):
    tag = f"localhost/voxlane-bench-{name}"
    buildah("build", *RUNTIME, *options, "--file", ROOT / f"docker/{name}.Dockerfile", "--tag", tag, ROOT)
    stack.callback(buildah, "rmi", tag)
    made = container(stack, tag)
    size = json.loads(buildah("images", "--json", tag))[0]["size"]
    print(f"{name}: {size}, runs as user {buildah('run', *RUNTIME, made, '--', 'id', '-u')}", flush=True)
    return made


def readable_copy(folder, scratch):
    copy = scratch / "model"
    subprocess.run(["cp", "-r", folder, copy], check=True)
    subprocess.run(["chmod", "-R", "a+rX", scratch], check=True)
    return copy


def transcribe(services, model):
    mounts = ["--volume", f"{model}:/model:ro", "--volume", f"{ROOT / 'examples'}:/examples:ro"]
    print(
        buildah(
            "run", *RUNTIME, *mounts, services, "--", "voxlane", "transcribe", "/examples/call.opus", "--model=/model"
        )
    )


def encode(stack, triton, model, scratch):
    (repository := scratch / "repository").mkdir()
    write_model(model, "1", repository, 1)
    grpc, http = free_port(), free_port()
    command = ["buildah", "run", *RUNTIME, "--volume", f"{repository}:/repository:ro", triton, "--", "tritonserver"]
    command += ["--model-repository=/repository", "--disable-auto-complete-config", "--allow-metrics=false"]
    command += ["--grpc-address=127.0.0.1", f"--grpc-port={grpc}", "--http-address=127.0.0.1", f"--http-port={http}"]
    server = Process(command, scratch / "log", lambda: answers(f"http://127.0.0.1:{http}/v2/health/ready")).start()
    stack.callback(server.stop)
    server.wait_until_ready()
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 32000).astype(np.float32)
    there, here = (m.encode(noise) for m in (TritonModel(model, "1", f"127.0.0.1:{grpc}"), AcousticModel(model)))
    np.testing.assert_array_equal(there, here)
    print("Triton's image gives the same encoder states as this process")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debootstrap", action="store_true")
    parser.add_argument("--model", default="en")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        options = debian(stack) if arguments.debootstrap else []
        model = readable_copy(locate(arguments.model), Path(folder))
        transcribe(build(stack, "services", options), model)
        encode(stack, build(stack, "triton", options), model, Path(folder))
