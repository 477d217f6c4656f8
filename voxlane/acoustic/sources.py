"""Turning what a user names as a model (`zh`, a Hugging Face id, an archive, a folder) into its weights."""

import gzip
import http.client
import os
import shutil
import tarfile
import urllib.request
import zlib
from pathlib import Path
from typing import Any

from tqdm import tqdm

from voxlane.acoustic.conformer import Conformer
from voxlane.acoustic.importers import fastconformer, wenet
from voxlane.errors import ModelError

EN_REPOSITORY = "nvidia/parakeet-ctc-0.6b"
EN_REVISION = "ad09ba1cc62743fbc9814de5d2016fca9096485a"
ZH_PACKAGE = "wenetspeech_u2pp_conformer_exp.tar.gz"
ZH_URL = f"https://wenet.org.cn/downloads?models=wenet&version={ZH_PACKAGE}"
TIMEOUT_SECONDS = 60


def read_source(source: str | Path, scratch: Path, *, checkpoint: Path | None, progress: bool) -> Conformer:
    """Downloads and unpacked archives go to `scratch`, which must last as long as the result is used."""
    if source == "zh":
        folder = _fetch_zh(scratch, progress)
    elif source == "en":
        folder = _fetch_repository(EN_REPOSITORY, EN_REVISION)
    elif isinstance(source, str) and source.startswith("hf:"):
        folder = _fetch_repository(source.removeprefix("hf:"), None)
    elif Path(source).is_file():
        folder = _unpack(Path(source), scratch)
    elif Path(source).is_dir():
        folder = Path(source)
    else:
        raise ModelError(f"no model {source}: expected zh, en, hf:OWNER/NAME, a WeNet package or an imported folder")
    if (folder / "train.yaml").is_file():
        if checkpoint and (folder / checkpoint).is_file():
            checkpoint = folder / checkpoint
        return wenet.read_wenet(folder, checkpoint)
    if checkpoint:
        raise ModelError(f"{source} has no train.yaml, and only a WeNet model takes a checkpoint")
    if (folder / "config.json").is_file():
        return fastconformer.read_fastconformer(folder)
    raise ModelError(f"{source} is not a model: it has neither WeNet's train.yaml nor Hugging Face's config.json")


def _fetch_repository(repository: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download  # slow to import, and needed once

    try:
        return Path(snapshot_download(repository, revision=revision, allow_patterns=fastconformer.FILES))
    except Exception as error:  # the hub's own errors, and those of whichever HTTP client it uses
        raise ModelError(
            f"cannot download {repository} ({str(error).partition(chr(10))[0]}). Set HF_ENDPOINT to a mirror, or fetch "
            f"https://huggingface.co/{repository} by hand and pass that folder as the model"
        ) from error


def _fetch_zh(scratch: Path, progress: bool) -> Path:
    url, archive = os.environ.get("VOXLANE_ZH_URL", ZH_URL), scratch / ZH_PACKAGE
    bar: dict[str, Any] = {"desc": "Downloading zh", "leave": False, "disable": None if progress else True}
    try:
        with (
            urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response,
            tqdm.wrapattr(response, "read", getattr(response, "length", None), **bar) as body,
            archive.open("wb") as file,
        ):
            shutil.copyfileobj(body, file)
        return _unpack(archive, scratch)
    except (OSError, ValueError, http.client.HTTPException, ModelError) as error:
        raise ModelError(
            f"cannot download zh from {url} ({error}). Fetch {ZH_PACKAGE} by hand, from the wenetspeech row of "
            "https://github.com/wenet-e2e/wenet/blob/main/docs/pretrained_models.md, and pass that file as the model"
        ) from error


def _unpack(archive: Path, scratch: Path) -> Path:
    """The folder inside the archive that holds the model. Its name varies from package to package."""
    root = scratch / "unpacked"
    try:
        with tarfile.open(archive) as tar:
            tar.extractall(root, filter="data")
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ModelError(f"{archive.name} is not a whole .tar.gz package ({str(error).splitlines()[0]})") from error
    return next((path.parent for name in ("train.yaml", "config.json") for path in sorted(root.rglob(name))), root)
