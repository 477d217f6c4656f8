"""Starting vectors for tokens, taken from a BERT model's input embeddings.

They are what lets a tagger trained on one domain read the words of another.
"""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from voxlane.errors import ModelError
from voxlane.text.spoken import HAN

_FILES = ["vocab.txt", "model.safetensors"]
_USEFUL = {"zh": re.compile(f"[{HAN}]|[a-z]{{1,3}}"), "en": re.compile("(?:##)?[a-z]+")}


def pretrained_vectors(model: str, language: str, width: int) -> tuple[list[str], NDArray[np.float32]]:
    """The tokens of `language` in `model` (a folder or a Hugging Face name), and their leading principal components."""
    try:
        folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=_FILES))
        tokens = (folder / _FILES[0]).read_text(encoding="utf-8").split("\n")
        with safe_open(folder / _FILES[1], "np") as tensors:
            [name] = [name for name in list(tensors.keys()) if name.endswith("word_embeddings.weight")]
            table = tensors.get_tensor(name)
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"{model}: not a BERT model with {' and '.join(_FILES)} ({error})") from error
    rows = [row for row, token in enumerate(tokens) if _USEFUL[language].fullmatch(token)]
    if min(len(rows), table.shape[1]) < width:
        raise ModelError(f"{model}: needs at least {width} {language} tokens and {width} dimensions")
    vectors = table[rows].astype(np.float32)
    vectors -= vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    # Half-way whitening: the first few components mostly encode frequency, and would drown the rest.
    reduced = vectors @ (axes[:, -width:] / variances[-width:] ** 0.25)
    return [tokens[row] for row in rows], (reduced / reduced.std()).astype(np.float32)
