"""A punctuation model on disk: `tagger.onnx` and `tagger.json`, which holds the version, language and vocabulary."""

from __future__ import annotations

import json
from pathlib import Path

from voxlane.errors import ModelError
from voxlane.text.punctuation.vocabulary import Vocabulary
from voxlane.text.spoken import check_language

FORMAT_VERSION = 1
GRAPH_FILE = "tagger.onnx"
_DESCRIPTION_FILE = "tagger.json"


def shipped_folder(language: str) -> Path:
    check_language(language)
    return Path(__file__).parent / "models" / language


def read_vocabulary(folder: Path, language: str) -> Vocabulary:
    """The vocabulary of the model in `folder`, which must be one that this version can use for `language`."""
    try:
        description = json.loads((folder / _DESCRIPTION_FILE).read_bytes())
        if description["version"] != FORMAT_VERSION:
            raise ModelError(
                f"{folder}: punctuation model format {description['version']}, but this voxlane reads "
                f"{FORMAT_VERSION}; train it again"
            )
        if description["language"] != language:
            raise ModelError(f"{folder}: this punctuation model is for {description['language']}, not {language}")
        return Vocabulary(description["vocabulary"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{folder}: not a punctuation model (no readable {_DESCRIPTION_FILE}); make one with `voxlane punct train`"
        ) from error


def write_vocabulary(folder: Path, language: str, vocabulary: Vocabulary) -> None:
    description = {"version": FORMAT_VERSION, "language": language, "vocabulary": vocabulary.entries}
    text = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
    (folder / _DESCRIPTION_FILE).write_text(text + "\n", encoding="utf-8")
