import pytest

from tests.factories import UserFactory


@pytest.fixture(autouse=True)
def owner(transactional_db):
    return UserFactory(is_superuser=True)
