import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

WENET_MODELS = Path(__file__).parent / "data" / "wenet-models"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXLANE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_model():
    return WENET_MODELS / "tiny-mandarin"


@pytest.fixture(scope="session")
def speech_wav():
    """货拉拉搬家又快又好我们明天上午在北京见面, in the voice that the tiny model understands."""
    return WENET_MODELS / "expected" / "speech.wav"
