import json
import shutil

import pytest

SAID = "货拉拉搬家，又快又好。我们明天上午在北京见面。"


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def evaluate(run_cli, tiny_model, speech_wav, tmp_path):
    shutil.copy(speech_wav, tmp_path / "<b>one.wav")

    def run(rows, *arguments):
        manifest = write_rows(
            tmp_path / "manifest.jsonl", *({"audio": "<b>one.wav", "text": SAID} | row for row in rows)
        )
        return run_cli("eval", manifest, "--model", tiny_model, *arguments)

    return run


def test_json_has_the_rates_and_the_costs(evaluate):
    figures = json.loads(evaluate([{}, {}], "--json").stdout)
    assert figures["tokens"] == 40
    assert 0 < figures["error_rate"] == figures["substitutions"] / 40 <= 0.25
    assert [figures[key] for key in figures if key.startswith(("hotword_", "other_"))] == [None] * 4
    assert figures["audio_seconds"] == pytest.approx(9.94, abs=0.01)
    assert 0 < figures["stage_cpu_seconds"]["acoustic"] < figures["cpu_seconds"]


def test_ablation_shows_what_the_language_model_and_hotwords_each_do(evaluate, run_cli, tiny_model, tmp_path):
    (tmp_path / "text.txt").write_text("我们明天上午见面。\n明天在北京见面。\n搬家又快又好。\n", "utf-8")
    assert not run_cli(
        "lm", "build", "--model", tiny_model, "--text", tmp_path / "text.txt", "--out", tmp_path / "lm"
    ).exit_code
    figures = json.loads(evaluate([{"hotwords": ["货拉拉"]}], "--json", "--ablate", "--lm", tmp_path / "lm").stdout)
    ablation = figures["ablation"]
    assert {name: row["hotword_recall"] for name, row in ablation.items()} == {
        "none": 0,
        "lm": 0,
        "hotwords": 1,
        "both": 1,
    }
    assert (
        figures["error_rate"]
        == ablation["both"]["error_rate"]
        < ablation["lm"]["error_rate"]
        < ablation["none"]["error_rate"]
    )


def test_a_vendor_is_compared_and_names_stay_text_in_the_report(evaluate, tmp_path):
    vendor = write_rows(tmp_path / "vendor.jsonl", {"audio": "uploads/<b>one.mp3", "text": "货拉拉搬家又快又好"})
    result = evaluate([{}] * 3, "--json", "--compare", vendor, "--report", tmp_path / "report.html")
    comparison = json.loads(result.stdout)["comparison"]
    assert (comparison["deletions"], comparison["error_rate"]) == (33, 0.55)
    assert comparison["difference"]["low"] <= comparison["difference"]["value"] <= comparison["difference"]["high"] < 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;one.wav" in page
    assert "<b>" not in page
    assert "<del>我们明天上午在北京见面</del>" in page


def test_a_bad_recording_is_named_and_left_out(evaluate):
    result = evaluate([{"audio": "gone.wav"}, {}])
    assert result.exit_code == 1
    assert "gone.wav" in result.stderr
    assert "CER" in result.stdout
    assert "1 files" in result.stdout
