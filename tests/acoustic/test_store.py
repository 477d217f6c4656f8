import io
import json
import shutil
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tests.sounds import WENET_MODELS, mandarin
from voxlane import ModelError
from voxlane.acoustic import store
from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.store import cached_models, import_model, locate

PACKAGE = WENET_MODELS / "random-old-layout"
LOAD_ZH = [sys.executable, "-c", "from voxlane.acoustic.model import AcousticModel; AcousticModel.load('zh')"]


class Host(BaseHTTPRequestHandler):
    """Stands in for WeNet's download page, which redirects to the file."""

    def do_GET(self):
        server = self.server
        if self.path != "/package":
            self.send_response(302)
            self.send_header("Location", "/package")
            self.end_headers()
            return
        server.downloads += 1
        self.send_response(404 if server.mode == "missing" else 200)
        body = b"<html>Please sign in</html>" if server.mode == "page" else server.package
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if server.mode != "missing":
            self.wfile.write(body[: len(body) // 2] if server.mode in ("cut", "stall") else body)
        if server.mode == "stall":
            server.stalled.set()
            server.release.wait(30)

    def log_message(self, *_):
        pass


def archived(folder):
    package = io.BytesIO()
    with tarfile.open(fileobj=package, mode="w:gz") as archive:
        archive.add(folder, "20220506_u2pp_conformer_exp")
    return package.getvalue()


@pytest.fixture
def host(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.package, server.mode, server.downloads = archived(PACKAGE), "whole", 0
        server.stalled, server.release = threading.Event(), threading.Event()
        monkeypatch.setenv("VOXLANE_ZH_URL", f"http://127.0.0.1:{server.server_port}/downloads?models=wenet")
        monkeypatch.setenv("VOXLANE_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.release.set()
        server.shutdown()


def test_processes_that_start_together_download_once(host, run_cli):
    processes = [subprocess.Popen(LOAD_ZH) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert host.downloads == 1
    assert "(cached)" in run_cli("model", "list").stdout.splitlines()[0]


def test_a_killed_download_leaves_a_cache_that_works(host, tmp_path):
    host.mode = "stall"
    with subprocess.Popen(LOAD_ZH) as process:
        assert host.stalled.wait(30)
        process.kill()
    assert cached_models() == []
    host.mode = "whole"
    assert AcousticModel.load("zh").language == "zh"
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("mode", ["missing", "cut", "page"])
def test_a_failed_download_says_how_to_fetch_by_hand(host, mode):
    host.mode = mode
    with pytest.raises(ModelError, match=r"Fetch wenetspeech_u2pp_conformer_exp\.tar\.gz by hand"):
        locate("zh")
    assert cached_models() == []


def cache_as_before_streaming(name, source, tmp_path):
    """Without the setting, the importer builds the very graph that it built before there was streaming."""
    source = shutil.copytree(source, tmp_path / "source")
    config = source / "train.yaml"
    config.write_text(config.read_text().replace("use_dynamic_chunk: true", ""))
    import_model(source, tmp_path / "models" / name)
    return tmp_path / "models" / name


def test_a_cached_import_gains_streaming_and_gives_the_same_states(host, tmp_path):
    host.package = archived(WENET_MODELS / "random-new-layout")
    earlier = AcousticModel(cache_as_before_streaming("zh-v1", WENET_MODELS / "random-new-layout", tmp_path))
    renewed = AcousticModel.load("zh")
    assert (earlier.streams, renewed.streams) == (False, True)
    assert np.array_equal(renewed.encode(mandarin()), earlier.encode(mandarin()))
    assert cached_models() == [earlier.folder, renewed.folder]


def test_a_cached_import_still_serves_if_it_cannot_be_renewed(host, tmp_path, monkeypatch, caplog):
    earlier, host.mode = cache_as_before_streaming("zh-v1", PACKAGE, tmp_path), "missing"
    assert [locate("zh"), locate("zh")] == [earlier, earlier]
    assert host.downloads == 1
    assert "cannot stream" in caplog.text
    host.mode = "whole"
    monkeypatch.setattr(store, "RETRY_SECONDS", 0)
    assert locate("zh") != earlier


def test_a_model_that_could_not_stream_anyway_is_not_imported_again(host, tmp_path):
    assert store.cached_folder("en").name == "en-v1"
    earlier = cache_as_before_streaming("zh-v1", PACKAGE, tmp_path)
    (earlier / "model.json").write_text((earlier / "model.json").read_text("utf-8").replace("kaldi", "nemo"), "utf-8")
    assert (locate("zh"), host.downloads) == (earlier, 0)


def test_a_changed_source_is_imported_again(tmp_path):
    source = shutil.copytree(PACKAGE, tmp_path / "source")
    first = locate(source)
    assert locate(source) == first
    (source / "words.txt").write_text((source / "words.txt").read_text("utf-8").replace("丁", "顶"), "utf-8")
    assert "顶" in AcousticModel.load(source).units.symbols


def test_an_import_never_replaces_a_users_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match="not empty"):
        import_model(PACKAGE, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_damaged_or_newer_folder_is_refused(tmp_path):
    folder = shutil.copytree(locate(PACKAGE), tmp_path / "model")
    (folder / "encoder.weights").write_bytes(b"")
    with pytest.raises(ModelError, match=r"encoder\.onnx cannot be loaded"):
        AcousticModel.load(folder)
    (folder / "model.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(ModelError, match="newer voxlane"):
        AcousticModel.load(folder)
