"""Imported models as a Triton model repository, changed while Triton polls it.

Each graph of each version is a Triton model of its own, since versions may differ in anything, their sizes included.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import onnx

from voxlane.acoustic.card import ModelCard
from voxlane.folders import staged_folder

from .names import GRAPHS, model_name

SOURCES = files("voxlane.model_repo")
CONFIG = "config.pbtxt"
TYPES: dict[int, str] = {onnx.TensorProto.FLOAT: "TYPE_FP32", onnx.TensorProto.INT64: "TYPE_INT64"}


def write_model(folder: Path, version: str, repository: Path, instances: int) -> None:
    """Each Triton model appears whole, and one that is already as it should be is not touched. One writer at a time."""
    # Triton takes every folder for a model, hidden or not, and does not start with one that a killed writer left.
    for leftover in repository.glob(".*.partial"):
        shutil.rmtree(leftover)
    for graph in ("encoder", *ModelCard.read(folder).decoders):
        target = repository / model_name(graph, version)
        texts = {CONFIG: _config(folder / f"{graph}.onnx", instances), "1/model.py": _source("model.py")}
        if all((target / name).is_file() and (target / name).read_text() == text for name, text in texts.items()):
            continue
        with staged_folder(target, replace=True) as staged:
            (staged / "1").mkdir()
            for name, text in texts.items():
                (staged / name).write_text(text)
            for name in (f"{graph}.onnx", f"{graph}.weights"):
                _link_or_copy(folder / name, staged / "1" / name)


def remove_others(repository: Path, versions: Collection[str]) -> None:
    """Remove every version but these. Folders that `write_model` would not have named so are left alone."""
    for path in list(repository.iterdir()):
        ours = re.fullmatch(model_name(f"(?:{'|'.join(GRAPHS)})", "(.+)"), path.name)
        if ours and ours[1] not in versions:
            with tempfile.TemporaryDirectory(dir=repository, prefix=".", suffix=".partial") as scratch:
                path.rename(Path(scratch, "old"))


def _source(name: str) -> str:
    return SOURCES.joinpath(name).read_text("utf-8")


def _config(path: Path, instances: int) -> str:
    graph = onnx.load(path, load_external_data=False).graph
    optional = {tensor.name for tensor in graph.initializer}  # the caches of live audio, which does not use Triton
    inputs = [_describe(value) for value in graph.input if value.name not in optional]
    template: jinja2.Template = jinja2.Template(_source("cpu.pbtxt.jinja"), keep_trailing_newline=True)
    return template.render(graph=path.name, instances=instances, inputs=inputs, output=_describe(graph.output[0]))


def _describe(value: onnx.ValueInfoProto) -> dict[str, Any]:
    tensor = value.type.tensor_type
    return {"name": value.name, "type": TYPES[tensor.elem_type], "dims": [d.dim_value or -1 for d in tensor.shape.dim]}


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system, or another user's file
        shutil.copyfile(source, target)
