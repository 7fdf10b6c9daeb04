"""The demo's plays. The counts are made up, and the run that finds the dark days is real."""

from datetime import date, timedelta

from django.apps import apps
from django.db.models import F
from django.utils import timezone

from billing.invoicing.calendar import add_months
from delivery.receiver.models import PlayCount, Screen
from portal.booking import rebooking
from portal.models import Booking, Placement

_DARK_DAYS = range(14, 19)
_PLAYS_A_DAY = 280


def stage_plays(*, today: date) -> None:
    """Everything has played until yesterday, but for five days last month at one school."""
    last_month = add_months(today, -1)
    billed = Placement.objects.filter(contract__billed_months__month=last_month).latest("code")
    with rebooking():
        # Its history too, which is what says when it was on air.
        events = apps.get_model("portal.PlacementEvent").objects.filter(pgh_obj_id=billed.pk)
        events.update(starts_on=last_month)
        Placement.objects.filter(pk=billed.pk).update(starts_on=last_month)
    with rebooking():
        Booking.objects.update(booked_on=last_month - timedelta(days=1))
    Screen.objects.update(
        created_at=F("created_at") - timedelta(days=90), last_seen_at=timezone.now()
    )
    dark = Booking.objects.get(placement=billed, school=billed.primary_school)
    counts = (
        count
        for booking in Booking.objects.live().select_related("placement")
        for count in _counts(booking, today=today)
        if not (
            booking == dark and count.day < add_months(today, 0) and count.day.day in _DARK_DAYS
        )
    )
    PlayCount.objects.bulk_create(counts)


def _counts(booking: Booking, *, today: date) -> list[PlayCount]:
    placement = booking.placement
    days = [placement.starts_on + timedelta(n) for n in range((today - placement.starts_on).days)]
    return [
        PlayCount(
            screen=screen,
            placement_id=placement.pk,
            day=day,
            plays=(plays := _PLAYS_A_DAY + (day.toordinal() * 37 + booking.school_id * 11) % 60),
            seconds=plays * placement.seconds,
        )
        for screen in Screen.objects.filter(school_id=booking.signage_id)
        for day in days
    ]
