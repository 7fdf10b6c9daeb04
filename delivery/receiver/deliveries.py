"""Applies a batch: every item gets its own result, and is stored whole or not at all."""

from collections import Counter
from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db import connection, transaction
from django.utils.translation import gettext as _
from pydantic import ValidationError

from delivery.protocol import Item, ItemResult, Reason, Status, describe
from delivery.receiver import upserts
from delivery.receiver.models import Ad
from delivery.receiver.verdicts import Holdings, rejection
from portal.db.locks import Lock, take_parts
from portal.db_errors import DATABASE_ERRORS, Kind, classify
from portal.tuning import BY_INDEX

_REASONS = {
    Kind.MISSING_REFERENCE: Reason.UNKNOWN_SCHOOL,
    Kind.DUPLICATE: Reason.DUPLICATE_AD,
    Kind.RULE_BROKEN: Reason.RULE_BROKEN,
    Kind.OVERLAP: Reason.RULE_BROKEN,
    Kind.INVALID_VALUE: Reason.INVALID_ITEM,
}
_TRIES_AFTER_CONFLICT = 2


LOCK_WAIT = "10s"

# A placement that was never seen has no row to lock, so placements share advisory locks. There
# are few of them because PostgreSQL budgets 64 locks a connection.
STRIPES = 32
_REGISTRATION = STRIPES
_PORTAL = STRIPES + 1


class DatabaseUnusableError(Exception):
    """The database can take no item at all."""


def receive(raw_items: Sequence[object]) -> list[ItemResult]:
    id_counts = Counter(_id_of(raw) for raw in raw_items)
    read = [_read(raw, index=index, id_counts=id_counts) for index, raw in enumerate(raw_items)]
    invalid = [each for each in read if isinstance(each, ItemResult)]
    if items := [each for each in read if isinstance(each, Item)]:
        return _settle(items) + invalid
    _check_database()
    return invalid


@transaction.atomic
def _check_database() -> None:
    """A write of no rows: a probe must fail whenever a batch would, on a read-only standby too."""
    Ad.objects.filter(pk__lt=0).update(title=None)


def _id_of(raw: object) -> str | None:
    item_id = raw.get("item_id") if isinstance(raw, dict) else None
    return item_id if isinstance(item_id, str) else None


def _read(raw: object, *, index: int, id_counts: Counter[str | None]) -> Item | ItemResult:
    item_id = _id_of(raw)
    if item_id is None:
        detail = _("items.%(index)d should be an object whose item_id is a string.")
        return rejection("", reason=Reason.INVALID_ITEM, detail=detail % {"index": index})
    if id_counts[item_id] > 1:
        # None of them is applied: the sender could not tell their results apart.
        detail = _("item_id should be unique in the batch.")
        return rejection(item_id, reason=Reason.INVALID_ITEM, detail=detail)
    try:
        return Item.model_validate(raw)
    except ValidationError as error:
        return rejection(item_id, reason=Reason.INVALID_ITEM, detail=describe(error))


def _settle(items: Sequence[Item], *, tries_left: int = _TRIES_AFTER_CONFLICT) -> list[ItemResult]:
    """Apply the items together. If the database refuses, halve them until the cause is alone."""
    try:
        return _apply(items)
    except DATABASE_ERRORS as error:
        problem = classify(error)
        if problem.is_outage:
            raise DatabaseUnusableError(problem.message) from error
    if problem.kind is Kind.CONFLICT and tries_left:
        return _settle(items, tries_left=tries_left - 1)
    if problem.retry_helps or len(items) == 1:
        reason = _REASONS.get(problem.kind, Reason.BUSY)
        return [rejection(item.item_id, reason=reason, detail=problem.message) for item in items]
    half = len(items) // 2
    return _settle(items[:half]) + _settle(items[half:])


@transaction.atomic
def _apply(items: Sequence[Item]) -> list[ItemResult]:
    with connection.cursor() as cursor:
        cursor.execute(BY_INDEX)  # It also governs the foreign keys' checks, at the commit.
    lock_placements(item.placement_id for item in items)
    holdings = Holdings(items)
    judged = [(item, holdings.judge(item)) for item in items]
    upserts.write([item for item, result in judged if result.status == Status.ACCEPTED])
    return [result for _item, result in judged]


def lock_placements(placement_ids: Iterable[UUID]) -> None:
    """Keep other batches off these placements until the transaction ends."""
    _lock({placement_id.int % STRIPES for placement_id in placement_ids})


def lock_for_portal(placement_ids: Iterable[UUID]) -> None:
    """The same, and keep every other writer of the kimiterrace protocol waiting too."""
    lock_placements(placement_ids)
    _lock({_PORTAL})


def lock_registration() -> None:
    _lock({_REGISTRATION})


def _lock(keys: set[int]) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('lock_timeout', %s, true)", [LOCK_WAIT])
    take_parts(Lock.RECEIVER, keys)
