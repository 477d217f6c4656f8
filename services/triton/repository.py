"""Imported models as a Triton model repository, changed while Triton polls it.

Each graph of each version is a Triton model of its own, since versions may differ in anything, their sizes included.
"""

import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import onnx

from voxlane.acoustic.card import BATCH_SUFFIX, ModelCard
from voxlane.acoustic.stream import NEXT
from voxlane.errors import ModelError
from voxlane.folders import staged_folder

from .names import NAME, TritonGraph, is_batched, triton_models

SOURCES = files("voxlane.model_repo")
CONFIG = "config.pbtxt"
TYPES: dict[int, str] = {onnx.TensorProto.FLOAT: "TYPE_FP32", onnx.TensorProto.INT64: "TYPE_INT64"}


def check_servable(folder: Path) -> None:
    if is_batched(ModelCard.read(folder)) and not (folder / f"encoder{BATCH_SUFFIX}").is_file():
        raise ModelError(f"{folder} was imported without the graphs that a GPU batches with: import it again")


def write_model(folder: Path, version: str, repository: Path, instances: int) -> None:
    """Each Triton model appears whole, and one that is already as it should be is not touched. One writer at a time."""
    check_servable(folder)
    # Triton takes every folder for a model, hidden or not, and does not start with one that a killed writer left.
    for leftover in repository.glob(".*.partial"):
        shutil.rmtree(leftover)
    card = ModelCard.read(folder)
    placed: dict[str, Path] = {}
    # All appear at the end: a further link to a file changes its ctime, for which Triton would load it again.
    with ExitStack() as stack:
        for served in triton_models(card):
            target = repository / served.name(version)
            graph = folder / (served.graph + (BATCH_SUFFIX if is_batched(card) else ".onnx"))
            texts = _gpu_files(graph, served, instances) if is_batched(card) else _cpu_files(graph, instances)
            if all((target / name).is_file() and (target / name).read_text() == text for name, text in texts.items()):
                continue
            staged = stack.enter_context(staged_folder(target, replace=True))
            (staged / "1").mkdir()
            for name, text in texts.items():
                (staged / name).write_text(text)
            for name in (graph.name, f"{served.graph}.weights"):
                placed[name] = _link_or_copy(placed.get(name, folder / name), staged / "1" / name)


def remove_others(repository: Path, versions: Collection[str]) -> None:
    """Remove every version but these. Folders that `write_model` would not have named so are left alone."""
    for path in list(repository.iterdir()):
        if (ours := NAME.fullmatch(path.name)) and ours["version"] not in versions:
            with tempfile.TemporaryDirectory(dir=repository, prefix=".", suffix=".partial") as scratch:
                path.rename(Path(scratch, "old"))


def _cpu_files(graph: Path, instances: int) -> dict[str, str]:
    # Python would make a folder of that last name as the model loads, and Triton, seeing a change, would load it again.
    return {CONFIG: _render("cpu", graph, instances=instances), "1/model.py": _source("model.py"), "1/__pycache__": ""}


def _gpu_files(graph: Path, served: TritonGraph, instances: int) -> dict[str, str]:
    return {CONFIG: _render("gpu", graph, served.frames, instances=instances, batch=served.max_batch)}


def _source(name: str) -> str:
    return SOURCES.joinpath(name).read_text("utf-8")


def _render(device: str, path: Path, frames: int | None = None, **values: int) -> str:
    """A configuration, with the inputs and outputs that the graph declares."""

    def describe(value: onnx.ValueInfoProto) -> dict[str, Any]:
        tensor = value.type.tensor_type
        sizes = {"frames": frames or -1}
        dims = [
            axis.dim_value or sizes.get(axis.dim_param, -1) for axis in tensor.shape.dim if axis.dim_param != "batch"
        ]
        return {"name": value.name, "type": TYPES[tensor.elem_type], "dims": dims}

    graph = onnx.load(path, load_external_data=False).graph
    # The optional inputs, and the outputs that feed them, are for live audio, which does not go through Triton.
    optional = {tensor.name for tensor in graph.initializer}
    inputs = [describe(value) for value in graph.input if value.name not in optional]
    outputs = [describe(value) for value in graph.output if not value.name.startswith(NEXT)]
    template: jinja2.Template = jinja2.Template(_source(f"{device}.pbtxt.jinja"), keep_trailing_newline=True)
    return template.render(graph=path.name, inputs=inputs, outputs=outputs, **values)


def _link_or_copy(source: Path, target: Path) -> Path:
    try:
        os.link(source, target)
    except OSError:  # another file system, or another user's file
        shutil.copyfile(source, target)
    return target
