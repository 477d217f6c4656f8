import pytest

from tests.services.conftest import QUICK, business, clip, long_call, site  # noqa: F401
from tests.sounds import WENET_MODELS
from tests.stack.cluster import Cluster
from tests.stack.saboteur import SABOTEUR

LEASE_SECONDS = 4


@pytest.fixture(scope="package")
def server(infrastructure, tmp_path_factory, tiny_model):
    """Under this name, the tests of `voxlane serve` can be run on it too."""
    models = (f"tiny={tiny_model}", f"next={WENET_MODELS / 'random-new-layout'}")
    settings = QUICK | {"lease_seconds": LEASE_SECONDS, "part_seconds": 10, "pools": "own=pooled"}
    with Cluster(infrastructure, tmp_path_factory.mktemp("cluster"), *models, launcher=SABOTEUR, **settings) as cluster:
        yield cluster
