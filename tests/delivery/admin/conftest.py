import pytest

from tests.helpers.factories import UserFactory


@pytest.fixture(autouse=True)
def other_kinds(settings):
    settings.OUTBOX_HANDLERS = [
        *settings.OUTBOX_HANDLERS,
        "tests.helpers.sample_items.LetterHandler",
        "tests.helpers.sample_items.UnconfiguredHandler",
    ]


@pytest.fixture
def client_with(client):
    def sign_in(*permissions):
        client.force_login(UserFactory(permissions=permissions))
        return client

    return sign_in
