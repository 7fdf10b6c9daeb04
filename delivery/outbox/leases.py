"""Claiming items, recording what came of them, and pruning that record.

A claim commits before anything is sent. A worker that dies leaves its items `sending`, and they
fall due again when the lease runs out. One that was only slow finds its token replaced, and
records nothing. All times are the database's, so hosts need not agree on the clock.

An item may be what kills its worker. A batch abandoned twice in a row is therefore claimed in
parts, and a part abandoned too is claimed item by item, so that only the culprit runs out of
leases. Going straight to single items would make two unlucky kills hold the queue for 500 requests.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models.functions import Now
from pydantic_core import to_json

from delivery.models import Attempt, Destination, OutboxItem
from delivery.models.outbox import AttemptResult, ItemState, Priority
from delivery.outbox.causes import INTERRUPTED
from delivery.outbox.handlers import Handler, Settled
from delivery.outbox.outcomes import Outcome, wait_after
from portal.db.queries import array_of, storable_text
from portal.tuning import BY_INDEX, IN_INDEX_ORDER

MAX_REASON_LENGTH = 200
MAX_DETAIL_LENGTH = 4000
PARTS_OF_A_SUSPECT_BATCH = 20

# Sent as one message, these statements are one transaction. It returns what sending needs, in the
# model's order; any other field is fetched if a handler reads it.
_CLAIM = f"""
    {IN_INDEX_ORDER};
    WITH found AS MATERIALIZED (
        SELECT id, state, worker, due_at, interruptions FROM delivery_outboxitem
        WHERE kind = %(kind)s AND state IN ('pending', 'sending', 'failed')
            AND priority <= %(priority)s AND due_at <= statement_timestamp()
            AND (%(keys)s::text[] IS NULL OR key = ANY(%(keys)s::text[]))
        ORDER BY priority, due_at, id LIMIT %(limit)s
        FOR NO KEY UPDATE SKIP LOCKED
    ), suspect AS MATERIALIZED (
        SELECT * FROM found WHERE interruptions > 0 ORDER BY interruptions, id
        LIMIT (SELECT greatest(1, least(count(*), %(part)s)) FROM found WHERE interruptions = 1)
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
    RETURNING id, kind, key, revision, payload::json, priority, attempts_used, interruptions,
        lease_token, worker
"""  # noqa: S608

# Each row looks its outcome up by id, so there is no join for the planner to get wrong.
_RECORD = """
    UPDATE delivery_outboxitem item SET
        lease_token = NULL, interruptions = 0,
        (state, attempts_used, reason, detail, facts, due_at, finished_at) = (
            SELECT state, attempts_used, reason, detail, facts, now() + wait * interval '1 second',
                CASE WHEN state IN ('sent', 'dead', 'superseded') THEN now() END
            FROM jsonb_to_record(%(changes)s::jsonb -> item.id::text) change (
                state text, attempts_used int, wait float, reason text, detail text, facts jsonb
            )
        )
    WHERE id = ANY(%(ids)s::bigint[]) AND lease_token = %(token)s
    RETURNING id
"""

_ADD_ATTEMPTS = (
    "COPY delivery_attempt (item_id, worker, result, reason, detail, request) FROM STDIN"
)

# A row that is locked is being claimed or replayed, and will find out for itself.
_SUPERSEDE = """
    UPDATE delivery_outboxitem SET state = 'superseded', finished_at = now()
    WHERE id = ANY(ARRAY(
        SELECT item.id FROM json_array_elements_text(%(keys)s) touched (key)
        CROSS JOIN LATERAL (
            SELECT id FROM delivery_outboxitem
            WHERE kind = %(kind)s AND key = touched.key
            AND state NOT IN ('sending', 'sent', 'superseded', 'discarded')
            AND revision <= ({up_to})
            FOR NO KEY UPDATE SKIP LOCKED
        ) item
    ))
"""

ATTEMPTS_KEPT_FOR = timedelta(days=90)
_DELETED_AT_ONCE = 5000


def claim(
    handler: Handler, *, worker: str, urgent: bool = False, keys: Collection[str] | None = None
) -> list[OutboxItem]:
    """Lease the next batch that is due, the urgent first."""
    values: dict[str, Any] = {
        "kind": handler.kind,
        "priority": int(Priority.URGENT if urgent else Priority.NORMAL),
        "keys": None if keys is None else list(keys),
        "limit": handler.batch_size,
        "part": handler.batch_size // PARTS_OF_A_SUSPECT_BATCH,
        "token": uuid4(),
        "worker": worker,
        "lease": _lease(),
        "interrupted": INTERRUPTED,
    }
    with connection.cursor() as cursor:
        cursor.execute(_CLAIM, values)
        while cursor.nextset():
            pass
        names = [column.name for column in cursor.description]
        items = [OutboxItem.from_db(connection.alias, names, row) for row in cursor.fetchall()]
    return sorted(items, key=lambda item: (item.priority, item.pk))


def renew(items: Sequence[OutboxItem]) -> set[int]:
    """Start the lease of one claim's items afresh. Returns the ids of those still held."""
    held = OutboxItem.objects.filter(
        pk__in=[item.pk for item in items], lease_token=items[0].lease_token
    )
    held.update(due_at=Now() + _lease())
    return set(held.values_list("pk", flat=True))


def record(handler: Handler, settled: Sequence[Settled]) -> list[Settled]:
    """Store the outcomes of one claim's items whose lease still holds, and return those."""
    changes = {item.pk: _change(item, outcome) for item, outcome in settled}
    values = {
        "changes": to_json(changes).decode(),
        "ids": array_of(changes),
        "token": settled[0][0].lease_token,
    }
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(BY_INDEX)
        # One recorder at a time, so that a handler sees what every other worker has recorded.
        Destination.objects.select_for_update().get(name=handler.destination)
        cursor.execute(_RECORD, values)
        held = {item_id for (item_id,) in cursor.fetchall()}
        recorded = [(item, outcome) for item, outcome in settled if item.pk in held]
        with connection.wrap_database_errors, cursor.copy(_ADD_ATTEMPTS) as attempts:
            for item, outcome in recorded:
                said = itemgetter("result", "reason", "detail")(changes[item.pk])
                attempts.write_row((item.pk, item.worker, *said, storable_text(outcome.request)))
        handler.recorded(recorded)
    return recorded


def supersede(*, kind: str, keys: Collection[str], up_to: str) -> None:
    """Close the items that a later one has made needless. `up_to` selects a `key`'s revision."""
    with connection.cursor() as cursor:
        cursor.execute(
            _SUPERSEDE.format(up_to=up_to), {"kind": kind, "keys": to_json(keys).decode()}
        )


def _change(item: OutboxItem, outcome: Outcome) -> dict[str, Any]:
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
        "state": str(ItemState.PENDING if result is AttemptResult.POSTPONED else result),
        "result": str(result),
        "attempts_used": attempts_used,
        "wait": wait,
        "reason": storable_text(outcome.reason, limit=MAX_REASON_LENGTH),
        "detail": storable_text(outcome.detail, limit=MAX_DETAIL_LENGTH),
        "facts": outcome.facts,
    }


def _lease() -> timedelta:
    return timedelta(seconds=settings.OUTBOX_LEASE_SECONDS)


def delete_old_attempts(*, now: datetime, except_reasons: Collection[str]) -> int:
    """Returns how many went. Each chunk is its own commit.

    Items are never deleted: their keys are what prevents a repeat.
    """
    # A discarded item can be replayed, and a refund's idempotency key is made from its attempts.
    old = Attempt.objects.filter(
        item__state__in=[ItemState.SENT, ItemState.SUPERSEDED],
        item__finished_at__lt=now - ATTEMPTS_KEPT_FOR,
    ).exclude(reason__in=except_reasons)
    pruned = last = 0
    while ids := list(old.filter(pk__gt=last).values_list("pk", flat=True)[:_DELETED_AT_ONCE]):
        pruned += Attempt.objects.filter(pk__in=ids).delete()[0]
        last = ids[-1]
    return pruned
