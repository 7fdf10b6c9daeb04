"""April 2026 has 30 days. A contract at ¥30,000 runs at three schools that open on all of them.

It is now May.
"""

from datetime import date, datetime, time, timedelta

import pytest
import time_machine
from django.utils import timezone

from billing.invoicing.run import issue_month
from billing.models import CreditProposal
from billing.plays.underdelivery.deciding import approve
from delivery.models import Finding
from delivery.receiver.models import PlacementRecord, PlayCount, Screen
from delivery.reconciliation.runs import reconcile
from portal.booking import rebooking
from portal.models import Calendar
from tests.helpers.billing_factories import billable_contract
from tests.helpers.delivering import edit
from tests.helpers.factories import SchoolFactory, placement_on_loop

APRIL, TODAY = date(2026, 4, 1), date(2026, 5, 1)


def april(day):
    return APRIL + timedelta(day - 1)


def noon(day):
    return timezone.make_aware(datetime.combine(day, time(12)))


class Month:
    def __init__(self, clock):
        self.clock = clock
        self.calendar = Calendar.objects.create(
            name="毎日", saturday=True, sunday=True, keeps_public_holidays=False
        )
        self.schools = SchoolFactory.create_batch(3, calendar=self.calendar)
        self.contract = billable_contract()
        self.placement = placement_on_loop(self.schools, contract=self.contract)
        self.screens = [
            Screen.objects.create(school_id=each.signage_id, name="Hall", last_seen_at=noon(TODAY))
            for each in self.schools
        ]
        self.record = PlacementRecord.objects.create(
            id=self.placement.pk, revision=1, received_at=timezone.now()
        )
        clock.move_to(noon(TODAY))

    def play(self, *, dark=(), screens=1):
        """Every screen on every day, but for the dark days of so many screens."""
        PlayCount.objects.all().delete()
        PlayCount.objects.bulk_create(
            PlayCount(screen=screen, placement=self.record, day=april(day), plays=9, seconds=63)
            for screen in self.screens
            for day in range(1, 31)
            if screen not in self.screens[:screens] or day not in dark
        )

    def bill(self):
        issue_month(APRIL, by=None, today=TODAY)

    def change(self, record, *, on, **values):
        """History goes by the database's clock, so its entry is dated afterwards."""
        with rebooking():
            edit(record, **values)
        events = record.pgh_event_model.objects.filter(pgh_obj_id=record.pk)
        events.filter(pk=events.latest("pgh_id").pk).update(pgh_created_at=noon(april(on)))


@pytest.fixture
def month(db):
    with time_machine.travel(noon(april(-5)), tick=True) as clock:
        yield Month(clock)


def waiting():
    proposals = CreditProposal.objects.filter(status="proposed", month=APRIL)
    return list(proposals.values_list("missed", "booked", "yen"))


def proposed():
    run = reconcile("plays")
    assert run.error == ""
    return waiting()


def open_kinds():
    return sorted(Finding.objects.open().values_list("kind", flat=True))


def approve_it():
    return approve(CreditProposal.objects.get(status="proposed", month=APRIL), by=None, today=TODAY)
