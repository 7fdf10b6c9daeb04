"""Adding to the outbox, from Python or from a trigger, and waking its workers."""

from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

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
    revision: int = 1,
    due_at: datetime | None = None,
) -> OutboxItem:
    """Add an item in the caller's transaction. A key that was used before breaks a constraint."""
    if not connection.in_atomic_block:
        raise NoTransactionError("Enqueue inside the transaction that makes the item necessary.")
    item = OutboxItem(
        kind=kind, key=key, revision=revision, payload=payload or {}, priority=priority
    )
    if due_at:
        item.due_at = due_at
    item.save(force_insert=True)
    wake_workers(notice_for(kind, urgent=priority == Priority.URGENT))
    return item


def enqueue_sql(*, kind: str, key: str, revision: str, urgent: str) -> str:
    """The body of a trigger. All but `kind` are SQL. A repeat can only make its item urgent."""
    return f"""
        INSERT INTO delivery_outboxitem AS item (kind, key, revision, priority)
        VALUES ('{kind}', {key}, {revision}, (NOT {urgent})::int)
        ON CONFLICT ON CONSTRAINT outbox_item_once
        DO UPDATE SET priority = LEAST(item.priority, EXCLUDED.priority);
        PERFORM pg_notify('{WAKE_CHANNEL}', CASE WHEN {urgent}
            THEN '{notice_for(kind, urgent=True)}' ELSE '{notice_for(kind)}' END);
        RETURN NULL;
    """  # noqa: S608


def make_due(items: QuerySet[OutboxItem]) -> None:
    """End these items' wait, in the caller's transaction. One that is locked is being claimed."""
    if ids := list(items.select_for_update(skip_locked=True).values_list("pk", flat=True)):
        OutboxItem.objects.filter(pk__in=ids).update(due_at=Now())
        wake_workers()


def notice_for(kind: str, *, urgent: bool = False) -> str:
    """Wakes only the lanes that take such items. An empty notice wakes them all."""
    return f"{kind} urgent" if urgent else kind


def wake_workers(notice: str = "") -> None:
    """PostgreSQL holds the notice back until the transaction commits."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, %s)", [WAKE_CHANNEL, notice])
