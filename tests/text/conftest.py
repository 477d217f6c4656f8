import pytest

from voxlane.text.writer import Writer


@pytest.fixture(scope="session")
def writers():
    return {language: Writer(language) for language in ("zh", "en")}
