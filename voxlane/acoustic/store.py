"""Where imported models live: folders that the user names, and a cache for everything imported on first use."""

import glob
import hashlib
import logging
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from voxlane.acoustic.card import FILE_NAME, FORMAT_VERSION, ModelCard, Precision
from voxlane.errors import ModelError
from voxlane.folders import staged_folder

NAMED = {"zh": "Mandarin, WeNet's WenetSpeech U2++ Conformer", "en": "English, NVIDIA's parakeet-ctc-0.6b"}
# Of the graphs. It changes when a new import can do more, in the same format.
REVISION = 1
# A machine that cannot download should not wait for that at every start.
RETRY_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


def _cache() -> Path:
    return Path(os.environ.get("VOXLANE_CACHE") or platformdirs.user_cache_dir("voxlane")) / "models"


def cached_models() -> list[Path]:
    return sorted(card.parent for card in _cache().glob(f"[!.]*/{FILE_NAME}"))


def locate(model: str | Path, *, progress: bool = False) -> Path:
    """The imported folder for `model`, which is imported into the cache if it is not one already."""
    if model not in NAMED and (Path(model) / FILE_NAME).is_file():
        return Path(model)
    folder, earlier = cached_folder(model), _earlier_folder(model)
    if folder.exists():
        return folder
    if earlier.exists():
        return _renewed(model, earlier, folder, progress)
    import_model(model, folder, progress=progress, exist_ok=True)
    return folder


def _renewed(model: str | Path, earlier: Path, folder: Path, progress: bool) -> Path:
    """A new import, which can stream. The earlier one stays, for jobs that have pinned it and in case this fails."""
    failure = folder.with_name(f".{folder.name}.failed")
    if failure.exists() and time.time() - failure.stat().st_mtime < RETRY_SECONDS:
        return earlier
    try:
        import_model(model, folder, progress=progress, exist_ok=True)
    except ModelError as error:
        log.warning("using %s, which cannot stream, since importing it again failed: %s", earlier, error)
        with suppress(OSError):  # the cache may be read-only
            failure.touch()
        return earlier
    return folder


def import_model(
    source: str | Path,
    out: Path,
    *,
    checkpoint: Path | None = None,
    precision: Precision = "int8",
    progress: bool = False,
    exist_ok: bool = False,
) -> None:
    """Write `source` to the folder `out`, which appears whole or not at all.

    Processes that want the same folder take turns. Each clears away what a killed one left.
    """
    # Imported here, so that opening a cached model does not load them.
    from filelock import FileLock

    from voxlane.acoustic.convert import convert
    from voxlane.acoustic.sources import read_source

    out = out.resolve()
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out.with_name(f".{out.name}.lock")):
            if out.exists() and any(out.iterdir()):
                if exist_ok:
                    return
                raise ModelError(f"{out} is not empty: name a new folder")
            for leftover in out.parent.glob(f".{glob.escape(out.name)}.????????.partial"):
                shutil.rmtree(leftover)
            with staged_folder(out) as staged:
                model = read_source(source, staged.parent, checkpoint=checkpoint, progress=progress)
                label = Path(source).resolve().name if Path(source).exists() else str(source)
                convert(model, staged, source=label, precision=precision, progress=progress)
    except OSError as error:
        raise ModelError(f"cannot import {source} into {out}: {error}") from error


def cached_folder(model: str | Path) -> Path:
    earlier = _earlier_folder(model)
    # Only WeNet's models can stream, so the others have nothing to gain from a new import.
    if model == "en" or (earlier.exists() and ModelCard.read(earlier).features.dialect == "nemo"):
        return earlier
    return earlier.with_name(f"{earlier.name}.{REVISION}")


def _earlier_folder(model: str | Path) -> Path:
    """Where releases without streaming cached a model.

    A local source is known by its files' sizes and times, so retraining in place is noticed.
    """
    if model in NAMED:
        return _cache() / f"{model}-v{FORMAT_VERSION}"
    path = Path(model)
    files = [file for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.is_file()]
    identity = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files] or str(model)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    return _cache() / f"{path.resolve().name}-{digest}-v{FORMAT_VERSION}"
