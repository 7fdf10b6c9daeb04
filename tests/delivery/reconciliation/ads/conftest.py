import pytest

from tests.helpers.factories import UserFactory


@pytest.fixture(autouse=True)
def owner(transactional_db):
    return UserFactory(is_superuser=True)
