import os

import pytest
from hypothesis import settings

from tests.sounds import WENET_MODELS
from tests.stack.programs import Unavailable

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For `-n`: tests that share running servers stay in one process."""
    for item in items:
        shared = item.path.parent.name in ("cluster", "kubernetes", "browser", "live", "services")
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name if shared else item.path.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    try:
        return (yield)
    except Unavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        own = tmp_path_factory.getbasetemp()  # with `-n`, the processes share a cache, and so download `en` once
        patch.setenv("VOXLANE_CACHE", str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"))
        yield


@pytest.fixture(scope="session")
def infrastructure():
    from tests.stack.infrastructure import Infrastructure

    with Infrastructure() as servers:
        yield servers


@pytest.fixture(scope="session")
def tiny_model():
    return WENET_MODELS / "tiny-mandarin"


@pytest.fixture(scope="session")
def english_model():
    """The folder of the real `en`, downloaded and imported once a run."""
    from voxlane import ModelError
    from voxlane.acoustic.store import locate

    try:
        return locate("en")
    except ModelError as error:
        raise Unavailable(str(error)) from error


@pytest.fixture(scope="session")
def speech_wav():
    """货拉拉搬家又快又好我们明天上午在北京见面, in the voice that the tiny model understands."""
    return WENET_MODELS / "expected" / "speech.wav"


@pytest.fixture(scope="session")
def spoken_transcriber(tiny_model):
    """The tiny model, with no text stages."""
    from voxlane import Transcriber

    return Transcriber(tiny_model, punct=False, itn=False, threads=2)


@pytest.fixture
def run_cli():
    from click.testing import CliRunner

    from voxlane.cli import main

    return lambda *arguments, **settings: CliRunner(catch_exceptions=False).invoke(
        main, list(map(str, arguments)), **settings
    )
