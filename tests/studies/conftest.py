import pytest
from cli.command import offline


@pytest.fixture(scope="module", autouse=True)
def _offline(tmp_path_factory):
    with offline(tmp_path_factory.getbasetemp() / "cache"):
        yield
