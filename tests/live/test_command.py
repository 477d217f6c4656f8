import json
import subprocess
import sys

import numpy as np
import pytest

from tests.live.streams import SAID, raw, turns
from tests.sounds import encode, mandarin, silence


def test_a_file_gives_a_line_for_each_final(run_cli, tiny_model, tmp_path):
    (tmp_path / "call.flac").write_bytes(
        encode([np.r_[turns(1), silence(6)], np.r_[silence(6), turns(1)]], "flac", "flac")
    )
    (tmp_path / "hotwords.txt").write_text("货拉拉搬家", "utf-8")
    result = run_cli("live", tmp_path / "call.flac", "--model", tiny_model, "--hotwords", tmp_path / "hotwords.txt")
    assert [line[:10] for line in result.stdout.splitlines()] == ["说话人1：货拉拉搬家", "说话人2：货拉拉搬家"]


def test_a_server_gives_the_same_events_as_a_local_model(run_cli, tiny_model, server, business):
    options = ("--encoding", "alaw", "--sample-rate", 8000, "--format", "json", "--no-punct", "--chunk-seconds", 0.32)
    data = raw(mandarin(), "alaw", 8000)
    local = run_cli("live", "--model", tiny_model, *options, input=data)
    remote = run_cli("live", "--url", server.url, "--api-key", business.key, *options, input=data)
    assert local.stdout == remote.stdout and next(business.client.jobs())["id"] in remote.stderr
    assert {json.loads(line)["type"] for line in remote.stdout.splitlines()} == {"partial", "final"}


def test_a_container_in_a_pipe_is_heard_as_it_comes_and_an_error_does_not_wait_for_the_pipe(server, business):
    command = [sys.executable, "-m", "voxlane", "live", "--url", server.url, "--api-key", business.key]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdin.write(encode(np.r_[mandarin(), silence(10)], rate=8000)[: 16000 * 7])
            process.stdin.flush()
            assert SAID[-5:-2] in process.stdout.readline().decode()
            business.post(f"/v1/jobs/{next(business.client.jobs())['id']}/cancel")
            assert process.wait(60) == 1 and process.stderr.read().endswith(b"cancelled or erased\n")
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "--model"),
        (["--model", "en", "--encoding", "mulaw"], "--sample-rate"),
        (["--model", "en", "absent.wav"], "absent.wav"),
        (["--model", "en"], "not audio"),
        (["--url", "http://127.0.0.1", "--sample-rate", 8000, "--threads", 1], "--threads"),
        (["--url", "ftp://127.0.0.1", "--sample-rate", 8000, "--api-key", "key"], "http://"),
    ],
)
def test_a_mistake_is_named_before_any_model_is_loaded(run_cli, arguments, named):
    result = run_cli("live", *arguments, input=b"these are not samples")
    assert result.exit_code == 1 and named in result.stderr
