"""Sales work that gets worse by waiting. The home page counts it, and the lists filter by it."""

from datetime import date, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from portal.models import Booking, Contract, Creative, Placement, School
from portal.models.placements import OFFERED
from portal.sales.standing import SHOWING, placements_that_are
from portal.schools.consent import placements_unanswered

HOLD_DAYS = 7
CREATIVE_DAYS = 14
CONTRACT_DAYS = 60
# So that a school's 31 March shows when January's renewals are made.
AGREEMENT_DAYS = 90


def holds_ending(*, today: date) -> QuerySet[Placement]:
    last = today + timedelta(HOLD_DAYS)
    return Placement.objects.filter(status=Placement.Status.HELD, held_until__lte=last)


def lacking_a_creative(*, today: date) -> QuerySet[Placement]:
    """Confirmed, starting soon or started, and with nothing approved to show."""
    return Placement.objects.filter(
        _not_over(today),
        status=Placement.Status.CONFIRMED,
        starts_on__lte=today + timedelta(CREATIVE_DAYS),
    ).exclude(creative__status=Creative.Status.APPROVED)


def lacking_an_answer(*, today: date) -> QuerySet[Placement]:
    """Starting or swapping soon, or started, and some school has still to answer."""
    return placements_unanswered(today=today, needed_by=today + timedelta(CREATIVE_DAYS))


def contracts_ending(*, today: date) -> QuerySet[Contract]:
    """Those that no one has renewed."""
    return Contract.objects.filter(
        status=Contract.Status.ACTIVE, ends_on__lte=today + timedelta(CONTRACT_DAYS), renewal=None
    )


def contracts_unbooked(*, today: date) -> QuerySet[Contract]:
    """Active, and so billed, although their holds lapsed or every school has left them out."""
    meant = Placement.objects.filter(_not_over(today), OFFERED)
    booked = Booking.objects.live().filter(placement__contract=OuterRef("pk"))
    active = Contract.objects.filter(status=Contract.Status.ACTIVE, pk__in=meant.values("contract"))
    return active.exclude(Exists(booked))


def agreements_ending(*, today: date) -> QuerySet[School]:
    """Of schools that have ads, which come down after the last day."""
    return School.objects.filter(
        agreement_ends_on__range=(today, today + timedelta(AGREEMENT_DAYS)),
        pk__in=Booking.objects.live().values("school"),
    )


def showing(*, today: date) -> QuerySet[Placement]:
    """Known to be at the receiver, for some school, today."""
    return placements_that_are(SHOWING, today=today)


def _not_over(today: date) -> Q:
    return Q(ends_on=None) | Q(ends_on__gte=today)
