"""A batch costs the same however long the queue is, whatever the planner believes."""

import pytest
from django.db import connection

from delivery.models import Destination
from delivery.outbox import leases, outcomes
from delivery.publishing.handler import AdHandler
from tests.helpers.delivering import edit
from tests.helpers.factories import PlacementFactory

pytestmark = pytest.mark.django_db

BACKLOG = 100_000


def run(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchone() if cursor.description else None


def add_items(count, *, state):
    run(
        "INSERT INTO delivery_outboxitem (kind, key, state)"
        " SELECT 'ad', lpad(to_hex(n), 32, '0')::uuid, %s FROM generate_series(%s, %s) n",
        state,
        *((1, count) if state == "pending" else (BACKLOG + 1, BACKLOG + count)),
    )


def rows_read():
    """Index entries and scanned rows of the outbox, so far in this transaction."""
    return run(
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
        " WHERE relname LIKE 'delivery_outboxitem%' OR relname LIKE 'outbox%'"
    )[0]


def test_a_takedown_overtakes_a_backlog_that_the_statistics_have_not_seen():
    add_items(1000, state="sent")
    run("ANALYZE delivery_outboxitem")
    add_items(BACKLOG, state="pending")
    placement = PlacementFactory()
    edit(placement, status="cancelled")
    handler = AdHandler()
    Destination.objects.get_or_create(name=handler.destination)

    before = rows_read()
    batch = leases.claim(handler, worker="sample")
    recorded = leases.record(handler, [(item, outcomes.sent()) for item in batch])

    assert batch[0].key == str(placement.pk)
    assert len(recorded) == handler.batch_size
    assert rows_read() - before < 10 * handler.batch_size
