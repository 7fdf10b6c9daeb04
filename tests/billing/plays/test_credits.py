"""What a credit is worth, and what accounting can do with it, in `tests.helpers.april`."""

from datetime import date
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from billing.documents.issuing import NewLine
from billing.invoicing.credit_notes import credit_invoice
from billing.models import Charge, CreditNote, CreditProposal, Invoice, Issuer, MissedDay
from billing.plays.reports import pdf
from billing.plays.reports.figures import read_report
from delivery.models import Finding
from delivery.receiver.models import AdvertiserRecord
from portal.booking import rebooking
from tests.helpers.april import APRIL, TODAY, approve_it, april, noon, open_kinds, proposed, waiting
from tests.helpers.billing_factories import BillableAdvertiserFactory
from tests.helpers.delivering import edit
from tests.helpers.factories import ConsentFactory, ContractFactory
from tests.helpers.pages import choose, confirm, messages_of, run_action, url_of
from tests.helpers.papers import text_of


def correct(yen, *, position=1):
    invoice = Invoice.objects.get()
    line = NewLine.like(invoice.lines.get(position=position), yen=yen)
    credit_invoice(invoice, lines=[line], reason="見本", by=None, today=TODAY)


def one_off(month, yen):
    advertiser = month.contract.advertiser
    Charge.objects.create(advertiser=advertiser, description="制作費", yen=yen, charged_on=APRIL)


def the_waiting():
    return list(CreditProposal.objects.filter(status="proposed"))


def test_a_credit_starts_from_the_corrected_invoice(month):
    month.play(dark=range(1, 10))
    month.bill()
    assert proposed() == [(9, 90, 3000)]
    correct(20_000)
    assert proposed() == [(9, 90, 1000)]
    assert approve_it().subtotal == 1000
    month.play(dark=range(1, 19))
    assert proposed() == [(9, 90, 1000)]  # The first credit is no correction of the fee.


def test_a_correction_that_names_no_line_comes_off_the_fee(month):
    month.play(dark=range(1, 10))
    month.bill()
    lines = [NewLine("値引", 20_000)]
    credit_invoice(Invoice.objects.get(), lines=lines, reason="見本", by=None, today=TODAY)
    assert proposed() == [(9, 90, 1000)]


def test_a_correction_of_a_one_off_charge_leaves_the_fee(month):
    one_off(month, 20_000)
    month.play(dark=range(1, 10))
    month.bill()
    correct(20_000, position=2)
    assert proposed() == [(9, 90, 3000)]


def test_a_correction_of_a_year_is_shared_by_its_months(month):
    edit(month.contract, billing_cycle=12)
    month.play(dark=range(1, 10))
    month.bill()
    correct(120_000)
    assert proposed() == [(9, 90, 2000)]


def test_giving_back_the_months_after_an_early_end_leaves_those_that_ran(month):
    edit(month.contract, billing_cycle=12)
    month.play(dark=range(1, 10))
    month.bill()
    with rebooking():
        edit(month.placement, ends_on=date(2026, 9, 30))
        edit(month.contract, ends_on=date(2026, 9, 30))
    correct(180_000)
    assert proposed() == [(9, 90, 3000)]


def test_a_credit_approved_under_another_calendar_is_not_counted_again(month):
    month.play(dark=[4, 5])
    month.bill()
    proposed()
    approve_it()
    edit(month.calendar, saturday=False, sunday=False)
    month.play(dark=[4, 5, 6])
    assert proposed() == [(1, 66, 454)]


def test_a_discount_is_shown_before_approval_and_one_unseen_stops_it(month, role_client):
    month.play(dark=[10])
    proposed()
    client = role_client("accounting")
    too_early = choose(client, "approve", the_waiting())
    one_off(month, -5_001)
    month.bill()

    assert "Look at it again" in messages_of(confirm(client, too_early))[1]
    assert "制作費" in client.get(url_of(the_waiting()[0])).text
    page = choose(client, "approve", the_waiting())
    assert "-¥5,001" in page.text
    assert "Done: 1. Skipped: 0." in messages_of(confirm(client, page))


def test_days_left_out_are_declined_and_can_be_taken_back(month, role_client):
    month.play(dark=[10, 11, 12])
    proposed()
    client, school = role_client("accounting"), month.schools[0]
    page = choose(client, "leave_out", the_waiting())
    assert "4/11 (Sat)" in page.text

    for _twice in range(2):
        confirm(client, page, days=[f"2026-04-11 {school.pk}"], reason="体育祭")

    assert waiting() == proposed() == [(2, 90, 666)]
    declined = CreditProposal.objects.get(status="declined")
    assert [each.day for each in declined.days.all()] == [april(11)]
    run_action(client, "take_back_decline", [declined])
    assert proposed() == [(3, 90, 1000)]


def test_a_sum_too_small_to_send_is_not_proposed_until_it_grows(month):
    Issuer.objects.update(smallest_credit_yen=500)
    month.play(dark=[10])
    assert (proposed(), open_kinds()) == ([], ["dark_school"])
    month.play(dark=[10, 11])
    assert proposed() == [(2, 90, 666)]


def test_the_return_invoice_and_the_report_name_the_schools_and_days(month):
    month.play(dark=[10, 11, 13], screens=2)
    month.bill()
    proposed()
    note = approve_it()

    names = [school.name for school in month.schools[:2]]
    assert list(note.lines.values_list("description", "yen")) == [
        (f"広告掲載料 未放映分 {name} (4月10・11・13日)", 1000) for name in names
    ]
    advertiser = month.contract.advertiser
    AdvertiserRecord.objects.create(id=advertiser.pk, version=1, name="見本", status="active")
    for reported in (APRIL, TODAY):  # Its own month, and the one in which it was issued.
        report = read_report(advertiser, month=reported, now=timezone.now())
        text = text_of(pdf.render(report, advertiser))
        assert all(words in text for words in (note.number, names[0], "4月10・11・13日", "¥2,000"))


def test_a_credit_of_fewer_yen_than_schools_still_names_them_all(month):
    month.contract.fees.update(monthly_yen=50)
    month.play(dark=[10], screens=2)
    month.bill()
    assert proposed() == [(2, 90, 1)]
    assert list(approve_it().lines.values_list("yen", flat=True)) == [0, 1]


def test_days_that_wait_for_a_school_or_are_refused_are_not_missed(month):
    school, creative = month.schools[0], month.placement.creative
    month.change(school, on=5, asks_first=True)
    ConsentFactory(school=school, creative=creative, answered_at=noon(april(10)))
    ConsentFactory(school=school, creative=creative, answered_at=noon(april(20)), agreed=False)
    month.play(dark=[*range(4, 12), *range(19, 31)])
    proposed()
    assert sorted(each.day.day for each in MissedDay.objects.all()) == [4, 11, 19]


def test_days_after_the_agreement_are_neither_booked_nor_missed(month):
    with rebooking():
        edit(month.schools[0], agreement_ends_on=april(20))
    edit(month.screens[0], last_seen_at=noon(april(19)))
    month.play(dark=range(20, 31))
    assert (proposed(), open_kinds()) == ([(1, 80, 375)], ["dark_school"])


@pytest.mark.parametrize(("days", "left"), [([4, 5, 29], 0), ([4, 5, 6], 1)])
def test_the_upgrade_takes_back_what_only_weekends_and_holidays_made(month, days, left):
    month.play(dark=[11, 12])
    month.bill()
    proposed()
    note = approve_it()
    figures = {"month": APRIL, "fee": 30_000, "booked": 90, "missed": 3, "yen": 1000}
    old = CreditProposal.objects.create(contract=ContractFactory(), **figures)
    for day in days:
        old.days.create(placement=month.placement, school=month.schools[1], day=april(day))
    Finding.objects.all().delete()
    values = {"month": "2026-04", "days": ", ".join(map(str, days))}
    Finding.objects.create(subject="plays", kind="not_played", key="a", values=values)
    silent = {"subject": "plays", "kind": "silent_screen", "last_seen_at": noon(april(6 + left))}
    Finding.objects.create(key="b", values={"last_heard": "2026-04-03 17:00"}, **silent)

    import_module("billing.migrations.0003_days_without_school").take_back(apps, None)

    assert (len(waiting()), Finding.objects.open().count(), old.days.count()) == (
        left,
        2 * left,
        3 * left,
    )
    approved = CreditProposal.objects.get(status="approved")
    assert (approved.days.count(), CreditNote.objects.get()) == (2, note)


def test_a_filter_for_no_school_is_refused_not_crashed(month, admin_client):
    page = admin_client.get(reverse("admin:billing_creditproposal_changelist"), {"school": "x"})
    assert page.status_code == 302


def test_an_agencys_credit_is_net_and_its_client_is_not_shown_the_sum(month):
    agency = BillableAdvertiserFactory()
    edit(month.contract, billed_to=agency, commission=20)
    month.bill()
    month.play(dark=[10, 11, 12])
    assert proposed() == [(3, 90, 800)]

    note = approve_it()

    client = month.contract.advertiser
    assert (note.advertiser, note.subtotal, note.lines.get().client) == (agency, 800, client.name)
    AdvertiserRecord.objects.create(id=client.pk, version=1, name=client.name, status="active")
    report = read_report(client, month=APRIL, now=timezone.now())
    assert [(each.number, each.yen) for each in report.credits] == [("", None)]
    assert "代理店経由" in text_of(pdf.render(report, client))
