import pytest

from tests.receiver.wire import KEY, register


@pytest.fixture(autouse=True)
def _partner_key(settings):
    settings.PARTNER_API_KEYS = [KEY]


@pytest.fixture
def schools(db):
    return register(3)
