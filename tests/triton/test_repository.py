import errno
import os

import pytest
from voxlane.services.triton.repository import remove_others, write_model

from voxlane.acoustic.store import locate


@pytest.fixture
def folder(tiny_model):
    return locate(tiny_model)


def change_times(repository):
    """Triton reloads a model when any of these moves."""
    return {path: path.stat().st_ctime_ns for path in repository.rglob("*")}


def test_writing_again_changes_nothing_unless_the_settings_changed(folder, tmp_path):
    write_model(folder, "a", tmp_path, instances=1)
    assert (tmp_path / "voxlane-encoder-a/1/encoder.weights").samefile(folder / "encoder.weights")
    before = change_times(tmp_path)
    write_model(folder, "a", tmp_path, instances=1)
    assert change_times(tmp_path) == before
    write_model(folder, "a", tmp_path, instances=3)
    assert "count: 3" in (tmp_path / "voxlane-left-a/config.pbtxt").read_text()


def test_weights_on_another_file_system_are_copied(folder, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    write_model(folder, "a", tmp_path, instances=1)
    assert (tmp_path / "voxlane-left-a/1/left.weights").read_bytes() == (folder / "left.weights").read_bytes()


def test_only_other_versions_and_leftovers_are_removed(folder, tmp_path):
    for name in ("someone-elses-model", ".voxlane-encoder-a.killed.partial"):
        (tmp_path / name).mkdir()
    for version in ("a", "b"):
        write_model(folder, version, tmp_path, instances=1)
    remove_others(tmp_path, ["b"])
    kept = ["someone-elses-model", "voxlane-encoder-b", "voxlane-left-b", "voxlane-right-b"]
    assert sorted(path.name for path in tmp_path.iterdir()) == kept
