"""Claiming items and recording what came of them.

A claim commits before anything is sent. A worker that dies leaves its items `sending`, and they
fall due again when the lease runs out. One that was only slow finds its token replaced, and
records nothing. All times are the database's, so hosts need not agree on the clock.

An item may be what kills its worker. One abandoned twice in a row is therefore claimed alone, so
that the rest of its batch gets through and only it goes on to run out of leases.
"""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models.functions import Now

from delivery.models import Destination, OutboxItem
from delivery.models.outbox import AttemptResult, ItemState
from delivery.outbox.causes import INTERRUPTED
from delivery.outbox.handlers import Handler, Settled
from delivery.outbox.outcomes import Outcome
from delivery.outbox.schedule import wait_after

MAX_REASON_LENGTH = 200
MAX_DETAIL_LENGTH = 4000

_CLAIM = """
    WITH found AS MATERIALIZED (
        SELECT id, state, worker, due_at, interruptions FROM delivery_outboxitem
        WHERE kind = %(kind)s AND state IN ('pending', 'sending', 'failed')
            AND due_at <= statement_timestamp()
        ORDER BY priority, due_at, id LIMIT %(limit)s
        FOR NO KEY UPDATE SKIP LOCKED
    ), suspect AS MATERIALIZED (
        SELECT * FROM found WHERE interruptions > 0 ORDER BY interruptions, id LIMIT 1
    ), due AS (
        SELECT * FROM suspect UNION ALL SELECT * FROM found WHERE NOT EXISTS (SELECT FROM suspect)
    ), abandoned AS (
        INSERT INTO delivery_attempt (item_id, made_at, worker, result, reason)
        SELECT id, due_at, worker, 'interrupted', %(interrupted)s FROM due WHERE state = 'sending'
    )
    UPDATE delivery_outboxitem SET
        interruptions = interruptions + (state = 'sending')::int,
        state = 'sending', lease_token = %(token)s, worker = %(worker)s, due_at = now() + %(lease)s
    WHERE id = ANY(ARRAY(SELECT id FROM due))
    RETURNING *
"""

_RECORD = """
    WITH recorded AS (
        UPDATE delivery_outboxitem item SET
            state = outcome.state, attempts_used = outcome.attempts_used, lease_token = NULL,
            reason = outcome.reason, detail = outcome.detail, facts = outcome.facts,
            interruptions = 0,
            due_at = now() + outcome.wait * interval '1 second',
            finished_at = CASE WHEN outcome.state IN ('sent', 'dead', 'superseded') THEN now() END
        FROM json_to_recordset(%(outcomes)s) outcome (
            id bigint, token uuid, state text, result text, attempts_used int, wait float,
            reason text, detail text, facts jsonb, request text
        )
        WHERE item.id = ANY(%(ids)s) AND item.id = outcome.id AND item.lease_token = outcome.token
        RETURNING item.id, item.worker, outcome.result, item.reason, item.detail, outcome.request
    )
    INSERT INTO delivery_attempt (item_id, worker, result, reason, detail, request)
    SELECT * FROM recorded RETURNING item_id
"""


def claim(handler: Handler, *, worker: str) -> list[OutboxItem]:
    """Lease the next batch that is due, the urgent first."""
    values = {
        "kind": handler.kind,
        "limit": handler.batch_size,
        "token": uuid4(),
        "worker": worker,
        "lease": _lease(),
        "interrupted": INTERRUPTED,
    }
    return sorted(OutboxItem.objects.raw(_CLAIM, values), key=lambda item: (item.priority, item.pk))


def renew(items: Sequence[OutboxItem]) -> set[int]:
    """Start the lease of one claim's items afresh. Returns the ids of those still held."""
    held = OutboxItem.objects.filter(
        pk__in=[item.pk for item in items], lease_token=items[0].lease_token
    )
    held.update(due_at=Now() + _lease())
    return set(held.values_list("pk", flat=True))


def record(handler: Handler, settled: Sequence[Settled]) -> list[Settled]:
    """Store the outcomes of items whose lease still holds, and return those."""
    rows = [_row(item, outcome) for item, outcome in settled]
    values: dict[str, Any] = {
        "outcomes": json.dumps(rows, ensure_ascii=False),
        "ids": [row["id"] for row in rows],
    }
    with transaction.atomic(), connection.cursor() as cursor:
        # One recorder at a time, so that a handler sees what every other worker has recorded.
        Destination.objects.select_for_update().get(name=handler.destination)
        cursor.execute(_RECORD, values)
        held = {item_id for (item_id,) in cursor.fetchall()}
        recorded = [(item, outcome) for item, outcome in settled if item.pk in held]
        handler.recorded(recorded)
    return recorded


def storable(text: str, *, limit: int | None = None) -> str:
    """The other side's words may hold anything, and a failure must be recorded regardless."""
    if limit and len(text) > limit:
        text = text[: limit - 1] + "…"
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()


def _row(item: OutboxItem, outcome: Outcome) -> dict[str, Any]:
    result, wait = outcome.result, outcome.wait
    spent = result not in {AttemptResult.POSTPONED, AttemptResult.SUPERSEDED}
    attempts_used = item.attempts_used + spent
    if result is AttemptResult.FAILED:
        scheduled = wait_after(attempts_used)
        if scheduled is None:
            result = AttemptResult.DEAD
        else:
            wait = max(wait, scheduled)
    return {
        "id": item.pk,
        "token": str(item.lease_token),
        "state": ItemState.PENDING if result is AttemptResult.POSTPONED else result,
        "result": result,
        "attempts_used": attempts_used,
        "wait": wait,
        "reason": storable(outcome.reason, limit=MAX_REASON_LENGTH),
        "detail": storable(outcome.detail, limit=MAX_DETAIL_LENGTH),
        "facts": outcome.facts,
        "request": storable(outcome.request),
    }


def _lease() -> timedelta:
    return timedelta(seconds=settings.OUTBOX_LEASE_SECONDS)
