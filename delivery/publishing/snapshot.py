"""Reads all that a batch of placements says to the screens, as of one instant.

A read that fails raises. Taken for an empty answer, it would take ads off screens.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.postgres.aggregates import BoolOr
from django.db import connection, transaction
from django.db.models import Q, QuerySet, Value

from delivery.models import AdRemoval, Publication
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Booking, Fee, Placement


class LookupFailedError(Exception):
    def __init__(self, lookup: str, message: str) -> None:
        super().__init__(message)
        self.lookup = lookup


class OnAir(NamedTuple):
    """A placement that is on air. The fields are named for the ORM paths that fill them."""

    id: UUID
    starts_on: date
    ends_on: date | None
    seconds: int
    display_order: int
    creative__file: str
    creative__media_type: str
    creative__title: str
    creative__caption: str
    creative__link_url: str
    contract_id: UUID
    contract__version: int
    contract__starts_on: date
    contract__ends_on: date | None
    contract__advertiser_id: UUID
    contract__advertiser__version: int
    contract__advertiser__name: str
    contract__advertiser__status: str
    contract__advertiser__category__name: str | None


@dataclass(frozen=True)
class Snapshot:
    revisions: dict[UUID, int]
    on_air: dict[UUID, OnAir]
    # By placement: each id that it went out under or a person removed, and whether it is booked.
    schools: dict[UUID, dict[UUID, bool]]
    # By contract, oldest first.
    fees: dict[UUID, list[tuple[date, int]]]


def read_snapshot(placement_ids: Collection[UUID]) -> Snapshot:
    try:
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            on_air = _on_air(placement_ids)
            return Snapshot(
                revisions=_revisions(placement_ids),
                on_air=on_air,
                schools=_schools(placement_ids),
                fees=_fees({placement.contract_id for placement in on_air.values()}),
            )
    except DATABASE_ERRORS as error:
        raise LookupFailedError("snapshot", classify(error).message) from error


def _revisions(ids: Collection[UUID]) -> dict[UUID, int]:
    return dict(_look_up("revisions", Publication.objects.filter(pk__in=ids), "pk", "revision"))


def _on_air(ids: Collection[UUID]) -> dict[UUID, OnAir]:
    rows = _look_up("placements", Placement.objects.on_air().filter(pk__in=ids), *OnAir._fields)
    return {row[0]: OnAir(*row) for row in rows}


def _schools(ids: Collection[UUID]) -> dict[UUID, dict[UUID, bool]]:
    # A booking with no id has never gone out. It waits, and `Booking.objects.waiting()` shows it.
    bookings = (
        Booking.objects.filter(placement__in=ids, signage_id__isnull=False)
        .values("placement_id", "signage_id")
        .annotate(live=BoolOr(Q(withdrawn_on__isnull=True)))
    )
    removals = AdRemoval.objects.filter(placement_id__in=ids).annotate(live=Value(False))
    named = bookings.union(removals.values("placement_id", "signage_id", "live"), all=True)
    schools: dict[UUID, dict[UUID, bool]] = {placement_id: {} for placement_id in ids}
    for placement, school, live in _look_up("schools", named, "placement_id", "signage_id", "live"):
        schools[placement][school] = live or schools[placement].get(school, False)
    return schools


def _fees(contract_ids: Collection[UUID]) -> dict[UUID, list[tuple[date, int]]]:
    rows = Fee.objects.filter(contract__in=contract_ids)
    fees: dict[UUID, list[tuple[date, int]]] = {}
    for contract, day, yen in sorted(
        _look_up("fees", rows, "contract", "starts_on", "monthly_yen")
    ):
        fees.setdefault(contract, []).append((day, yen))
    return fees


def _look_up(name: str, rows: QuerySet[Any, Any], *fields: str) -> Iterable[Any]:
    try:
        return list(rows.order_by().values_list(*fields))
    except DATABASE_ERRORS as error:
        raise LookupFailedError(name, classify(error).message) from error
