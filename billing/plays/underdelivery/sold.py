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
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from billing.invoicing.calendar import last_day
from portal.models import Advertiser, Booking, Consent, Placement, School
from portal.models.placements import ON_AIR
from portal.schools.days import timetables

# With their plays, this many take a few megabytes.
BOOKINGS_AT_ONCE = 1000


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
        own = "asks_first" if model == "School" else "status"
        rows = events.order_by("pgh_id").values_list(
            "pgh_obj_id", "pgh_created_at", own, *fields, named=True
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
        self._creatives = History("Creative", self.ever_shown())
        self._contracts = History("Contract", {each.contract_id for each in placements})
        self._advertisers = History(
            "Advertiser", {each.contract.advertiser_id for each in placements}
        )

    def creatives(self, placement: Placement, day: date) -> set[int]:
        return {state.creative_id for state in self._placements.during(placement.pk, day)}

    def ever_shown(self) -> set[int]:
        return self._placements.ever("creative_id") - {None}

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


class Answers:
    """What schools had said of some creatives, day by day."""

    def __init__(self, creatives: Collection[int]) -> None:
        rows = Consent.objects.filter(creative__in=creatives).order_by("pk")
        self._given: dict[tuple[int, int], list[tuple[date, bool]]] = defaultdict(list)
        for school, creative, at, agreed in rows.values_list(
            "school", "creative", "answered_at", "agreed"
        ):
            self._given[school, creative].append((timezone.localdate(at), agreed))

    def allowed_all_day(self, school: int, creative: int, day: date, *, asked: bool) -> bool:
        allowed = not asked
        for given_on, agreed in self._given.get((school, creative), ()):
            if given_on <= day:
                allowed = agreed and (allowed or given_on < day)
        return allowed


class SoldMonth:
    """Read a few contracts at a time, so that memory does not grow with the company."""

    def __init__(self, month: date, *, contracts: Collection[UUID] | None = None) -> None:
        self._bookings = _bookings(month, contracts)
        self._schools = School.objects.filter(pk__in=self._bookings.values("school")).in_bulk()
        self._opened = {
            pk: timetable.open_days(month, last_day(month))
            for pk, timetable in timetables(self._schools.values(), since=month).items()
        }
        history = History("School", self._schools)
        self._asked = {
            pk: {day for day in days if any(each.asks_first for each in history.during(pk, day))}
            for pk, days in self._opened.items()
        }

    def in_parts(self) -> Iterator[list[Sold]]:
        """Each part holds whole contracts."""
        sizes = self._bookings.values_list("placement__contract").annotate(Count("pk"))
        contracts, size = [], 0
        for contract, bookings in sizes.order_by("placement__contract"):
            contracts.append(contract)
            if (size := size + bookings) >= BOOKINGS_AT_ONCE:
                yield list(self._sold(contracts))
                contracts, size = [], 0
        if contracts:
            yield list(self._sold(contracts))

    def _sold(self, contracts: list[UUID]) -> Iterator[Sold]:
        by_placement = defaultdict(list)
        for booking in self._bookings.filter(placement__contract__in=contracts).order_by("pk"):
            if booking.school_id in self._schools:  # Or it was booked a moment ago.
                by_placement[booking.placement_id].append(booking)
        placements = Placement.objects.select_related("contract").in_bulk(by_placement).values()
        past = Past(placements)
        answers = Answers(past.ever_shown())
        for placement in placements:
            bookings = by_placement[placement.pk]
            days = {day for booking in bookings for day in self._opened[booking.school_id]}
            confirmed = {day for day in days if past.confirmed(placement, day)}
            on_air = {
                day: past.creatives(placement, day)
                for day in confirmed
                if past.on_air(placement, day)
            }
            for booking in bookings:
                school, until = booking.school_id, booking.withdrawn_on or date.max
                booking.placement, booking.school = placement, self._schools[school]
                booked = [
                    day
                    for day in self._opened[school]
                    if day in confirmed and booking.booked_on <= day < until
                ]
                whole = [
                    day
                    for day in booked
                    if day in on_air
                    and day != booking.booked_on
                    and all(
                        answers.allowed_all_day(school, each, day, asked=day in self._asked[school])
                        for each in on_air[day]
                    )
                ]
                yield Sold(booking, booked, whole)


def _bookings(month: date, contracts: Collection[UUID] | None) -> QuerySet[Booking]:
    bookings = Booking.objects.filter(
        Q(withdrawn_on=None) | Q(withdrawn_on__gt=month),
        Q(placement__ends_on=None) | Q(placement__ends_on__gte=month),
        placement__starts_on__lte=last_day(month),
        booked_on__lte=last_day(month),
    )
    return bookings if contracts is None else bookings.filter(placement__contract__in=contracts)


def _covers(period: Any, day: date) -> bool:
    return bool(period.starts_on <= day <= (period.ends_on or date.max))
