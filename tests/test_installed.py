"""The package as users get it, with the real English model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sounds import EXAMPLES
from tests.stack.programs import Unavailable
from voxlane.evaluation.scoring import score

ROOT = Path(__file__).parents[1]


def run(*command, **settings):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `voxlane` command of a new environment that holds the wheel and its base dependencies."""
    folder, uv = tmp_path_factory.mktemp("installed"), [sys.executable, "-m", "uv", "--quiet"]
    python = folder / "env" / "bin" / "python"
    run(*uv, "venv", "--python", sys.executable, folder / "env")
    try:
        run(*uv, "pip", "install", "--python", python, "--requirement", ROOT / "requirements" / "base.txt")
    except subprocess.CalledProcessError as error:
        raise Unavailable("the package index cannot be reached") from error
    run(*uv, "build", "--out-dir", folder, ROOT)
    run(*uv, "pip", "install", "--python", python, *folder.glob("*.whl"))
    assert run(python, "-c", "from importlib.util import find_spec; print(find_spec('torch'))") == "None\n"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return lambda *arguments: run(python.with_name("voxlane"), *arguments, cwd=folder, env=environment)


def test_the_wheel_imports_a_wenet_package_and_transcribes_without_torch(installed, tiny_model, speech_wav):
    installed("model", "import", tiny_model, "imported")
    assert "北京" in installed("transcribe", speech_wav, "--model", "imported")


def test_the_example_call_reads_as_a_dialogue(installed, english_model):
    text = installed("transcribe", EXAMPLES / "call.opus", "--model", "en", "--hotwords", EXAMPLES / "hotwords.csv")
    speakers, turns = zip(*(line.split(": ", 1) for line in text.splitlines()), strict=True)
    assert speakers == ("Speaker 1", "Speaker 2") * 3 + ("Speaker 1",)
    assert score(json.loads((EXAMPLES / "manifest.jsonl").read_text())["text"], " ".join(turns), "en").error_rate < 0.1
    assert all(written in text for written in ("liftgate", "Spokane", "bill of lading", "$450", "How can I help you?"))
