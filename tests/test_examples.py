"""The manual's shell and Python examples, run as they are written: each page top to bottom, in a scratch folder.

Two things differ from a reader's machine. The tiny model stands in for `zh` and `en`, and port 8000 is a free port.
"""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest

from tests.servers import ADMIN_KEY, Server, free_port
from tests.sounds import EXAMPLES, encode, mandarin
from voxlane.acoustic.store import cached_folder, import_model
from voxlane.cli.lm import lm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *EXAMPLES.glob("*/README.md")]

SHELLS = ("sh", "bash", "shell", "console")
# A block that names no language is an example if a line of it begins like a command. The others show output.
COMMAND = re.compile(
    r"(?m)^(\w+=\S+ +)*(voxlane|scripts/\w\S*|export|curl|ffmpeg|python3?|pip|helm|kubectl|docker)\b(?!/)"
)

# Blocks that are not run, by what they hold, and why.
NOT_RUN = {
    r"^(helm|kubectl|docker)\b": "needs Kubernetes or a Docker engine; the chart and images have tests of their own",
    r"^voxlane (run|cluster|model publish)\b": "needs a cluster's servers; tests/cluster runs these commands",
    r"^scripts/stack\b": "starts a whole cluster, as tests/cluster does",
    r"^voxlane simulate\b": "simulates a whole day; the simulator's own tests run a shorter one",
    r"^scripts/test\b": "is this test run",
    r"^pip install\b": "tests/test_installed.py installs the package",
    r"^python3? (-m )?bench\b": "needs data sets that are not in the repository",
    r"^voxlane .* \[--": "is a synopsis",
}
# Single commands that are left out of a block that is run.
LEFT_OUT = {
    r"^(ffmpeg|arecord)\b": "needs that program; tests/cli/test_transcribe.py reads from a pipe",
    r"^voxlane live\b.* --mic": "needs a microphone",
}
# What a page's Python takes for granted.
GIVEN = {
    "text.md": "import voxlane; transcript = voxlane.Transcriber('zh', punct=False, itn=False).transcribe('call.mp3')",
    "models.md": "import numpy; packets = numpy.zeros((10, 1600), numpy.float32)",
}


def holds(text, patterns):
    return any(re.search(pattern, text, re.MULTILINE) for pattern in patterns)


def examples(page):
    """(is it Python, text) of each block that is to be run."""
    blocks = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"))
    for language, text in ((language, dedent(text)) for language, text in blocks):
        if language == "python":
            yield True, text
        elif (language in SHELLS or (not language and COMMAND.search(text))) and not holds(text, NOT_RUN):
            commands = re.split(r"(?<!\\)\n", text)
            yield False, "\n".join(command for command in commands if not holds(command, LEFT_OUT))


def script_of(page):
    """The page's Python blocks build on each other, so they run as one program, in place of the last of them."""
    blocks = list(examples(page))
    python = [text for is_python, text in blocks if is_python]
    program = "\n".join(["python - <<'PYTHON'", GIVEN.get(page.name, ""), *python, "PYTHON"])
    return "\n".join(
        program if is_python else text for is_python, text in blocks if not is_python or text is python[-1]
    )


@pytest.fixture(scope="module")
def cache(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("examples-cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXLANE_CACHE", str(folder))
        import_model(tiny_model, cached_folder("zh"))
        shutil.copytree(cached_folder("zh"), cached_folder("en"))
    return folder


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory, tiny_model, speech_wav):
    """The checkout's examples, and the files that the manual supposes its reader to have."""
    folder = tmp_path_factory.mktemp("examples-files")
    shutil.copytree(EXAMPLES, folder / "examples")
    mp3, text = encode(mandarin(), "mp3", "libmp3lame"), (EXAMPLES / "freight/text.txt").read_bytes()
    row = {"audio": "../call.wav", "text": "货拉拉搬家又快又好我们明天上午在北京见面"}
    files = {
        **dict.fromkeys(("call.mp3", "通话.mp3", "recordings/call.mp3"), mp3),
        **dict.fromkeys(("transcripts.txt", "held-out.txt"), text),
        "call.wav": speech_wav.read_bytes(),
        "chats.txt.gz": gzip.compress(text),
        "terms.csv": (EXAMPLES / "freight/hotwords.csv").read_bytes(),
        "contacts.txt": (EXAMPLES / "freight/contacts.txt").read_bytes(),
        "dev/manifest.jsonl": json.dumps(row).encode(),
        ".curlrc": b'fail-with-body\nsilent\nshow-error\nnoproxy = "*"\n',
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    shutil.copytree(tiny_model, folder / "exp/conformer")
    next((folder / "exp/conformer").glob("*.pt")).rename(folder / "exp/conformer/avg_30.pt")
    arguments = ["--model", tiny_model, "--text", EXAMPLES / "freight/text.txt", "--out", folder / "freight"]
    lm(["build", *map(str, arguments)], standalone_mode=False)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, cache):
    """For pages that speak of a server without starting one."""
    data = tmp_path_factory.mktemp("examples-server") / "data"
    with Server(data, "en", "zh", cache=cache) as running:
        running.key = running.business(name="freight").key
        yield running


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script_of(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_of_a_page_run(page, cache, readers_files, tmp_path, request):
    folder, script, port = shutil.copytree(readers_files, tmp_path / "checkout"), script_of(page), free_port()
    (folder / "tests").symlink_to(ROOT / "tests")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VOXLANE_")}
    environment |= {"VOXLANE_CACHE": str(cache), "CURL_HOME": str(folder), "NO_PROXY": "127.0.0.1"}
    environment["PATH"] = os.pathsep.join(
        [str(folder / "scripts"), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    if "voxlane serve" not in script and re.search(":8000|VOXLANE_API_KEY", script):
        running = request.getfixturevalue("server")
        port = running.port
        environment |= {"VOXLANE_API_KEY": running.key, "VOXLANE_ADMIN_KEY": ADMIN_KEY}
    environment["VOXLANE_URL"] = f"http://127.0.0.1:{port}"
    (folder / "scripts").mkdir()
    (folder / "scripts/voxlane").write_text(
        f'#!/bin/sh\n[ "$1" = serve ] && set -- "$@" --port {port}\nexec "{sys.executable}" -m voxlane "$@"\n'
    )
    (folder / "scripts/voxlane").chmod(0o755)

    command = ["bash", "-euxo", "pipefail", "-c", script.replace(":8000", f":{port}")]
    with (tmp_path / "output").open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        shell = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
    try:
        status = shell.wait(300)
    finally:
        with suppress(ProcessLookupError):  # with it goes any server that the page left running
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    assert status == 0, (tmp_path / "output").read_text("utf-8")[-3000:]


def test_a_block_is_run_unless_a_reason_is_listed(tmp_path):
    blocks = [
        "\nvoxlane new-command",
        "\nhelm test speech",
        "\nSpeaker 1: Hello",
        "sh\nunheard-of \\\n  -x",
        "python\nx()",
    ]
    (tmp_path / "page.md").write_text("".join(f"```{block}\n```\n\n" for block in blocks))
    assert [text.split()[0] for _, text in examples(tmp_path / "page.md")] == ["voxlane", "unheard-of", "x()"]
