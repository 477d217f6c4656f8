import pytest

from tests.stack.kubernetes import ControlPlane


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started
