import pytest

from tests.helpers.signing_in import PASSWORD


@pytest.fixture
def user(role_user):
    user = role_user("sales")
    user.set_password(PASSWORD)
    user.save()
    return user
