import numpy as np
import pytest

from tests import servers
from tests.sounds import WENET_MODELS, encode, mandarin, silence

QUICK = {"retry_seconds": 0.05, "callback_retry_seconds": 0.05, "max_attempts": 4, "max_upload": "20MB", "threads": 2}


@pytest.fixture(scope="session")
def server(tmp_path_factory, tiny_model):
    models = (f"tiny={tiny_model}", f"next={WENET_MODELS / 'random-new-layout'}")
    with servers.Server(tmp_path_factory.mktemp("serve") / "data", *models, **QUICK) as running:
        yield running


@pytest.fixture
def business(server):
    return server.business()


@pytest.fixture
def site():
    with servers.site() as running:
        yield running


@pytest.fixture(scope="session")
def clip():
    return encode(mandarin())


@pytest.fixture(scope="session")
def long_call():
    """Three minutes on two channels, which is about 20 parts."""
    turn = np.r_[mandarin(), silence(1.5)]
    return encode([np.tile(turn, 28), np.roll(np.tile(turn, 28), 50000)], "flac", "flac", 8000)
