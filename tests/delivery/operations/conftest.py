import pytest

from delivery.models import AlertRecipient


@pytest.fixture
def recipient(db):
    return AlertRecipient.objects.create(email="on-call@example.com")
