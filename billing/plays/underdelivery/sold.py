"""The school-days that were sold in a month, going by the history of each record.

Today's status says nothing of last week: an advertiser may have been paused and resumed since.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import Q, QuerySet
from django.utils import timezone

from billing.invoicing.calendar import last_day
from portal.models import Advertiser, Booking, Placement, School
from portal.models.placements import ON_AIR
from portal.schools.days import open_days


@dataclass(frozen=True)
class Sold:
    """One booking's days on which the school was open."""

    booking: Booking
    booked: list[date]
    # Those on which it was to be shown from midnight to midnight. Only they can be missed.
    on_air: list[date]


class History:
    """The states that some records of one model have been in."""

    def __init__(self, model: str, ids: Collection[object], *fields: str) -> None:
        events = apps.get_model("portal", f"{model}Event").objects.filter(pgh_obj_id__in=ids)
        rows = events.order_by("pgh_id").values_list(
            "pgh_obj_id", "pgh_created_at", "status", *fields, named=True
        )
        self._changes: dict[object, list[tuple[date, Any]]] = defaultdict(list)
        for row in rows:
            self._changes[row.pgh_obj_id].append((timezone.localdate(row.pgh_created_at), row))

    def ever(self, field: str) -> set[Any]:
        return {getattr(row, field) for changes in self._changes.values() for _on, row in changes}

    def during(self, pk: object, day: date) -> list[Any]:
        """The state it began the day in, and each it took. The first also stands for all before."""
        changes = self._changes[pk]
        before = [row for on, row in changes if on < day] or [row for _on, row in changes[:1]]
        return before[-1:] + [row for on, row in changes if on == day]

    def stayed(self, pk: object, day: date, status: str) -> bool:
        return {state.status for state in self.during(pk, day)} == {status}


class Past:
    def __init__(self, placements: Collection[Placement]) -> None:
        ids = [each.pk for each in placements]
        self._placements = History("Placement", ids, "creative_id", "starts_on", "ends_on")
        self._creatives = History("Creative", self._placements.ever("creative_id") - {None})
        self._contracts = History("Contract", {each.contract_id for each in placements})
        self._advertisers = History(
            "Advertiser", {each.contract.advertiser_id for each in placements}
        )

    def confirmed(self, placement: Placement, day: date) -> bool:
        states = self._placements.during(placement.pk, day)
        return _covers(placement, day) and any(
            state.status == Placement.Status.CONFIRMED for state in states
        )

    def on_air(self, placement: Placement, day: date) -> bool:
        contract = placement.contract
        return (
            self._contracts.stayed(contract.pk, day, ON_AIR["contract"])
            and self._advertisers.stayed(contract.advertiser_id, day, Advertiser.Status.ACTIVE)
            and self._placements.stayed(placement.pk, day, ON_AIR["placement"])
            and all(
                _covers(state, day)
                and self._creatives.stayed(state.creative_id, day, ON_AIR["creative"])
                for state in self._placements.during(placement.pk, day)
            )
        )


def sold_in(month: date, *, contract_id: UUID | None = None) -> Iterator[Sold]:
    by_placement: dict[Placement, list[Booking]] = defaultdict(list)
    for booking in _bookings(month, contract_id).select_related("placement__contract"):
        by_placement[booking.placement].append(booking)
    past = Past(by_placement)
    school_ids = {each.school_id for bookings in by_placement.values() for each in bookings}
    schools = School.objects.prefetch_related("closed_periods").in_bulk(school_ids)
    opened = {
        pk: open_days(school, starts_on=month, ends_on=last_day(month))
        for pk, school in schools.items()
    }
    for placement, bookings in by_placement.items():
        days = {day for booking in bookings for day in opened[booking.school_id]}
        confirmed = {day for day in days if past.confirmed(placement, day)}
        on_air = {day for day in confirmed if past.on_air(placement, day)}
        for booking in bookings:
            booking.school = schools[booking.school_id]
            until = booking.withdrawn_on or date.max
            booked = [
                day
                for day in opened[booking.school_id]
                if day in confirmed and booking.booked_on <= day < until
            ]
            whole = [day for day in booked if day in on_air and day != booking.booked_on]
            yield Sold(booking, booked, whole)


def _bookings(month: date, contract_id: UUID | None) -> QuerySet[Booking]:
    bookings = Booking.objects.filter(
        Q(withdrawn_on=None) | Q(withdrawn_on__gt=month),
        Q(placement__ends_on=None) | Q(placement__ends_on__gte=month),
        placement__starts_on__lte=last_day(month),
        booked_on__lte=last_day(month),
    ).order_by("pk")
    return bookings.filter(placement__contract=contract_id) if contract_id else bookings


def _covers(period: Any, day: date) -> bool:
    return bool(period.starts_on <= day <= (period.ends_on or date.max))
