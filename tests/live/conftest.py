import pytest

from tests import servers
from tests.services.conftest import QUICK, business, site  # noqa: F401

LANES = 4


@pytest.fixture(scope="package")
def server(tmp_path_factory, tiny_model):
    settings = QUICK | {"live_lanes": LANES, "max_upload": "200MB"}
    with servers.Server(tmp_path_factory.mktemp("live") / "data", tiny_model, **settings) as running:
        yield running
        assert [line for line in running.log_lines() if line["level"] != "INFO"] == []
