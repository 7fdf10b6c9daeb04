"""Books and plays for `seed_demo --placements N --showcase`, which a release's backup is made of.

The counts of plays are made up, and the run that finds the days without any is real.
"""

import uuid
from datetime import date, timedelta

from django.apps import apps
from django.db.models import F
from django.utils import timezone

from billing.findings import SUBJECT
from billing.invoicing.calendar import add_months
from billing.invoicing.run import issue_month
from billing.ledger.balances import open_invoices
from billing.ledger.transfers import enter_transfer
from billing.mail.reminding import send_reminders
from billing.models import Issuer
from delivery.receiver.models import PlayCount, Screen
from delivery.reconciliation.chart import DAYS
from delivery.reconciliation.runs import reconcile
from portal.booking import rebooking
from portal.models import Advertiser, Booking, Contract, Fee, Placement
from portal.models.contracts import BillingTiming
from portal.schools.days import open_days

_BANK_FEE = 440
_DARK_DAYS = 3
_PLAYS_A_DAY = 280


def stage_books_and_runs() -> None:
    """The books, and a month of real runs up to yesterday. Only the runs' dates are made up.

    Nothing is due until the first of this month, and then only the contracts billed in advance.
    """
    now = timezone.localtime()
    days = [now - timedelta(days=days_ago) for days_ago in range(DAYS - 1, 0, -1)]
    with rebooking():
        Contract.objects.update(billing_timing=BillingTiming.ARREARS)
    for day in days:
        if day.month != now.month:
            reconcile(SUBJECT, at=day)
    stage_books(today=now.date())
    for day in days:
        if day.month == now.month:
            reconcile(SUBJECT, at=day)


def stage_books(*, today: date) -> None:
    """Bill three advertisers for the last two months, and leave this month for the visitor.

    One has paid both invoices a bank fee short, one has paid the first, and one is overdue.
    """
    last_month = add_months(today, -1)
    first_month = add_months(today, -2)
    contracts = list(Contract.objects.select_related("advertiser").order_by("-code")[:3])
    with rebooking():
        Fee.objects.filter(contract__in=contracts).update(starts_on=first_month)
        Contract.objects.filter(pk__in=[each.pk for each in contracts]).update(
            starts_on=first_month, billing_timing=BillingTiming.ADVANCE
        )
    for month in (first_month, last_month):
        issue_month(month, by=None, today=month)
    paid_on = last_month.replace(day=20)
    for contract, (invoices, short_by) in zip(contracts, [(2, _BANK_FEE), (1, 0)], strict=False):
        _pay(contract.advertiser, invoices=invoices, short_by=short_by, paid_on=paid_on)
    Issuer.objects.update(bank_known_through=today)
    send_reminders(today=today)


def _pay(advertiser: Advertiser, *, invoices: int, short_by: int, paid_on: date) -> None:
    paid = list(open_invoices(advertiser)[:invoices])
    enter_transfer(
        payment_id=uuid.uuid4(),
        advertiser=advertiser,
        yen=sum(invoice.total for invoice in paid) - short_by,
        received_on=paid_on,
        reference="カ)ミホン",
        write_off_rest=paid,
        by=None,
        today=paid_on,
    )


def stage_plays(*, today: date) -> None:
    """Everything has played until yesterday, but for three days last month at one school."""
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
    school = billed.own_schools[0]
    dark = open_days(school, starts_on=last_month.replace(day=10), ends_on=today)[:_DARK_DAYS]
    counts = (
        count
        for booking in Booking.objects.live().select_related("placement", "school")
        for count in _counts(booking, today=today)
        if not (booking.school == school and count.day in dark)
    )
    PlayCount.objects.bulk_create(counts)


def _counts(booking: Booking, *, today: date) -> list[PlayCount]:
    placement, yesterday = booking.placement, today - timedelta(days=1)
    return [
        PlayCount(
            screen=screen,
            placement_id=placement.pk,
            day=day,
            plays=(plays := _PLAYS_A_DAY + (day.toordinal() * 37 + booking.school_id * 11) % 60),
            seconds=plays * placement.seconds,
        )
        for screen in Screen.objects.filter(school_id=booking.signage_id)
        for day in open_days(booking.school, starts_on=placement.starts_on, ends_on=yesterday)
    ]
