"""Getting the programs that tests start. Each is fetched once, into a folder that every checkout shares."""

import shutil
import subprocess
from pathlib import Path

import platformdirs
from filelock import FileLock

HOME = Path(platformdirs.user_cache_dir("voxlane-programs"))


class Unavailable(Exception):
    """A program cannot be had. tests/conftest.py turns this into a skip, or in CI a failure."""


def run(*command, **settings):
    if not shutil.which(command[0]):
        raise Unavailable(f"needs {command[0]} on PATH")
    result = subprocess.run(command, capture_output=True, text=True, check=False, **settings)
    if result.returncode:
        raise Unavailable(f"{command[0]} failed: {(result.stdout + result.stderr)[-2000:]}")


def installed(name, install):
    """The folder `name`, which `install(folder)` makes on first use."""
    folder = HOME / name
    HOME.mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / f"{name}.lock"):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / "installed").touch()
    return folder


def conda_program(name, package):
    """The program `name`, from PATH or else from conda-forge's `package`."""
    if found := shutil.which(name):
        return Path(found)
    folder = installed(package, lambda to: run("micromamba", "create", "-qy", "-p", to, "-c", "conda-forge", package))
    return folder / "bin" / name
