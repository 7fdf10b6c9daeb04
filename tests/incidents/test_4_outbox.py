"""In the outbox, a missing reference must not be reported as a conflict."""

import pytest
from django.db import transaction

from delivery.models import OutboxItem
from delivery.outbox.enqueue import enqueue
from tests.helpers.delivering import drain
from tests.helpers.sample_kind import CATEGORY_WRITER

pytestmark = pytest.mark.django_db(transaction=True)


def test_three_codes_give_three_reasons_and_spare_their_neighbours(settings, caplog):
    settings.OUTBOX_HANDLERS = [CATEGORY_WRITER]
    rows = {
        "fine": {"name": "食品"},
        "23505": {"name": "食品"},
        "23503": {"name": "建設", "created_by_id": 404},
        "23514": {"name": ""},
        "also fine": {"name": "教育"},
    }
    with transaction.atomic():
        for key, row in rows.items():
            enqueue(kind="category", key=key, payload=row)

    assert drain().sent == 2

    dead = OutboxItem.objects.dead()
    assert {item.key: item.reason for item in dead} == {
        "23503": "missing_reference",
        "23505": "duplicate",
        "23514": "rule_broken",
    }
    assert len({item.detail for item in dead}) == 3
    assert not any("conflict" in item.detail.lower() for item in dead)
    assert "SQLSTATE 23505, constraint category_name_unique" in caplog.text
    assert "SQLSTATE 23514, constraint category_name_given" in caplog.text
    assert "SQLSTATE 23503, constraint portal_category_created_by_id" in caplog.text
