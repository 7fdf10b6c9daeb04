"""Adding to the outbox from Python. Ads are added by triggers."""

from typing import Any

from django.db import connection

from delivery.models import OutboxItem
from delivery.models.outbox import WAKE_CHANNEL, Priority


class NoTransactionError(RuntimeError):
    """An item committed apart from its cause could outlive it, or be lost without it."""


def enqueue(
    *,
    kind: str,
    key: str,
    payload: dict[str, Any] | None = None,
    priority: Priority = Priority.NORMAL,
) -> OutboxItem:
    """Add an item in the caller's transaction. A key that was used before breaks a constraint."""
    if not connection.in_atomic_block:
        raise NoTransactionError("Enqueue inside the transaction that makes the item necessary.")
    item = OutboxItem.objects.create(kind=kind, key=key, payload=payload or {}, priority=priority)
    wake_workers()
    return item


def wake_workers() -> None:
    """PostgreSQL holds the notice back until the transaction commits."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, '')", [WAKE_CHANNEL])
