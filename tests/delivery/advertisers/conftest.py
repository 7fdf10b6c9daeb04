import pytest

from tests.delivery.advertisers.visits import Visit


@pytest.fixture
def ours(db):
    return Visit()


@pytest.fixture
def theirs(db):
    return Visit()
