import pytest

from tests.support.lab import Lab


def pytest_collection_modifyitems(items):
    """The chaos tests take minutes, so they would keep a run waiting if they began late."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/protocol/test_chaos.py"))


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab
