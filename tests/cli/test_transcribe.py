import json
import subprocess
import sys

import pytest

from tests.sounds import encode, mandarin
from voxlane import Transcriber


@pytest.fixture
def transcribe(run_cli, tiny_model):
    return lambda *arguments, **settings: run_cli("transcribe", "--model", tiny_model, *arguments, **settings)


@pytest.fixture
def folder(tmp_path):
    for index, name in enumerate(["b.WAV", "a.wav", "a.flac", "march/c.1.wav", "march/._c.wav"]):
        (tmp_path / "calls" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "calls" / name).write_bytes(encode(mandarin()[: 16000 * (index + 1)]))
    (tmp_path / "calls" / "notes.txt").write_text("not audio")
    return tmp_path / "calls"


def test_the_command_and_the_library_agree(transcribe, tiny_model, speech_wav, tmp_path):
    (tmp_path / "words.csv").write_text("热词,权重\n货拉拉,1\n", "gbk")
    printed = json.loads(transcribe(speech_wav, "--format", "json", "--hotwords", tmp_path / "words.csv").stdout)
    assert printed.pop("audio") == str(speech_wav)
    assert printed == json.loads(Transcriber(tiny_model).transcribe(speech_wav, hotwords=["货拉拉"]).to_json())
    assert printed["hotwords"][0]["phrase"] == "货拉拉"


def test_a_real_pipe_works_in_an_ascii_locale(tiny_model, speech_wav, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "voxlane", "transcribe", "-", "--model", tiny_model]
    result = subprocess.run(command, input=speech_wav.read_bytes(), capture_output=True, check=True)
    assert "北京" in result.stdout.decode()
    assert result.stderr == b""


def test_a_bad_file_is_named_and_the_rest_are_done_in_order(transcribe, folder):
    result = transcribe(folder / "notes.txt", folder, folder / "gone.wav", "--format", "json")
    assert result.exit_code == 1
    assert [json.loads(line)["duration"] for line in result.stdout.splitlines()] == [3, 2, 1, 4]
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    assert "notes.txt: not audio" in errors[0]
    assert "gone.wav: No such file" in errors[1]


def test_no_result_overwrites_another(transcribe, folder, tmp_path):
    (tmp_path / "b.WAV").write_bytes(encode(mandarin()))
    assert transcribe(folder, tmp_path / "b.WAV", "--output-dir", tmp_path / "out", "--format", "srt").exit_code == 0
    written = {str(path.relative_to(tmp_path / "out")) for path in (tmp_path / "out").rglob("*.srt")}
    assert written == {"a.flac.srt", "a.wav.srt", "b.WAV.srt", "calls/b.WAV.srt", "march/c.1.srt"}


def test_a_cut_off_file_is_transcribed_with_a_warning(transcribe, speech_wav):
    result = transcribe("-", input=speech_wav.read_bytes()[:100000])
    assert result.exit_code == 0
    assert "快又好我们" in result.stdout
    assert "cut off" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nowhere"], "no model nowhere"),
        (["--hotwords", "nowhere.txt"], "nowhere.txt"),
        (["--slot", "CONTACT"], "NAME=FILE"),
        (["--vad-pad-after", "9"], "pad_after_seconds"),
        (["--lm", "nowhere"], "nowhere"),
        (["--punct", "nowhere"], "nowhere"),
        (["other.wav", "--format", "vtt"], "--output-dir"),
    ],
)
def test_a_mistake_is_one_line(transcribe, speech_wav, arguments, message):
    result = transcribe(speech_wav, *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
