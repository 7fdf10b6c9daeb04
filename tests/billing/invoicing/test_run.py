import io
import json
from datetime import date

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from billing.documents.issuing import current_issuer
from billing.invoicing.calendar import add_months
from billing.invoicing.credit_notes import void_invoice
from billing.invoicing.drafts import preview_month
from billing.invoicing.run import issue_bills, issue_month
from billing.invoicing.schedule import due_months
from billing.invoicing.settling import settle_differences
from billing.mail.queueing import mail_items
from billing.models import BilledMonth, Charge, DocumentFile, Invoice, Issuer
from portal.db_errors import classify
from portal.models import Advertiser, Contract
from tests.helpers.billing_factories import (
    BillableAdvertiserFactory,
    billable_contract,
    issued_invoice,
)

pytestmark = pytest.mark.django_db

APRIL, MAY, JUNE = (date(2026, month, 1) for month in (4, 5, 6))


def run(month):
    return [each.invoice for each in issue_month(month, by=None, today=month) if each.invoice]


def command(*arguments):
    out, status = io.StringIO(), 0
    try:
        call_command("issue_invoices", *arguments, "--json", stdout=out)
    except SystemExit as stop:
        status = stop.code
    return status, json.loads(out.getvalue())


def charge(advertiser, yen, *, on=APRIL, description="制作費"):
    return Charge.objects.create(
        advertiser=advertiser, description=description, yen=yen, charged_on=on
    )


@pytest.mark.parametrize(
    ("terms", "billed"),
    [
        ({"ends_on": date(2026, 6, 30)}, {4: 30_000, 5: 30_000, 6: 30_000}),
        ({"billing_cycle": 3}, {4: 90_000, 7: 90_000, 10: 90_000}),
        ({"billing_cycle": 3, "billing_timing": "arrears"}, {6: 90_000, 9: 90_000}),
        ({"billing_cycle": 6}, {4: 180_000, 10: 180_000}),
        ({"billing_cycle": 12}, {4: 360_000}),
        ({"billing_cycle": 0, "ends_on": date(2026, 9, 15)}, {4: 165_000}),
        (
            {"billing_cycle": 0, "billing_timing": "arrears", "ends_on": date(2026, 9, 15)},
            {9: 165_000},
        ),
        (
            {"billing_cycle": 6, "billing_timing": "arrears", "ends_on": date(2026, 5, 31)},
            {5: 60_000},
        ),
        ({"billing_cycle": 3, "starts_on": date(2026, 6, 21)}, {6: 70_000, 9: 90_000}),
        ({"billing_cycle": 3, "billed_through": date(2026, 8, 31)}, {7: 30_000, 10: 90_000}),
        ({"billed_through": date(2026, 9, 10)}, {9: 20_000, 10: 30_000}),
        ({"billed_through": date.max}, {}),
        ({"status": "ended", "ends_on": date(2026, 5, 10)}, {4: 30_000, 5: 9_677}),
        ({"status": "draft"}, {}),
        ({"monthly_yen": 0}, {}),
    ],
)
def test_each_run_bills_what_the_terms_make_due(terms, billed):
    billable_contract(**terms)

    runs = [add_months(APRIL, n) for n in range(-1, 7)]

    assert {month.month: each.subtotal for month in runs for each in run(month)} == billed


def test_a_part_month_counts_both_ends_and_says_so():
    billable_contract(starts_on=date(2028, 2, 10), ends_on=date(2028, 2, 20), monthly_yen=10_000)

    line = run(date(2028, 2, 1))[0].lines.get()

    assert (line.yen, line.starts_on.day, line.ends_on.day) == (3_793, 10, 20)
    assert "11/29日" in line.description


def test_a_new_fee_applies_from_its_own_day():
    contract = billable_contract()
    contract.fees.create(starts_on=date(2026, 5, 11), monthly_yen=61_000)

    assert [due.yen for due in due_months(JUNE)] == [30_000, 51_000, 61_000]


def test_missed_months_are_caught_up_on_one_line_and_never_billed_again():
    billable_contract(advertiser=BillableAdvertiserFactory(status="paused"))

    line = run(JUNE)[0].lines.get()

    assert (line.yen, line.starts_on, line.ends_on) == (90_000, APRIL, date(2026, 6, 30))
    assert run(JUNE) == run(MAY) == list(due_months(JUNE)) == []


def test_a_contract_is_passed_over_only_while_each_of_its_own_months_is_billed():
    contract = billable_contract(starts_on=date(2026, 4, 10), ends_on=date(2026, 6, 1))
    [april], _may = run(APRIL), run(MAY)
    assert [due.month for due in due_months(JUNE)] == [JUNE]

    run(JUNE)
    assert list(due_months(JUNE)) == []

    void_invoice(april, reason="宛名", by=None, today=JUNE)
    assert [(due.contract, due.month) for due in due_months(JUNE)] == [(contract, APRIL)]


def test_an_advertiser_gets_one_invoice_with_tax_rounded_once():
    advertiser = BillableAdvertiserFactory()
    for _ in range(3):
        billable_contract(advertiser=advertiser, monthly_yen=105)

    (invoice,) = run(APRIL)

    assert (invoice.number, invoice.line_count) == ("INV-000001", 3)
    assert (invoice.tax, invoice.total, invoice.due_on) == (31, 346, date(2026, 5, 29))
    assert mail_items(invoice).count() == 1
    assert not DocumentFile.objects.exists()


def test_a_contract_signed_after_the_run_gets_a_further_invoice():
    first = billable_contract()
    run(APRIL)
    billable_contract(advertiser=first.advertiser, monthly_yen=500)

    assert [(each.number, each.subtotal) for each in run(APRIL)] == [("INV-000002", 500)]


def test_charges_and_discounts_go_on_the_invoice_for_their_month():
    advertiser = billable_contract().advertiser
    charge(advertiser, 5_000)
    charge(advertiser, -2_000, on=date(2026, 4, 30))
    charge(advertiser, 700, on=MAY)

    assert [line.yen for line in run(APRIL)[0].lines.all()] == [30_000, 5_000, -2_000]
    assert [line.yen for line in run(MAY)[0].lines.all()] == [30_000, 700]


@pytest.mark.parametrize("discount", [30_000, 40_000])
def test_a_total_of_nothing_makes_no_invoice_and_loses_nothing(discount):
    charge(billable_contract().advertiser, -discount)

    status, report = command("--month", "2026-04")

    assert (status, report["invoices"], len(report["warnings"])) == (0, [], 1)
    assert run(MAY)[0].subtotal == 60_000 - discount


def test_terms_changed_after_billing_are_pointed_out():
    billable_contract(ends_on=date(2026, 4, 15))
    run(APRIL)
    Contract.objects.update(ends_on=None)

    (warning,) = command("--month", "2026-05")[1]["warnings"]

    assert "billed ¥15,000 for 2026-04, but its terms now give ¥30,000" in warning


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"billing_email": ""}, "no mail address"),
        ({"billing_email": "keiri at example.com"}, "not a mail address"),
        ({"billing_name": "見本😀商店"}, "U+1F600"),
    ],
)
def test_bad_details_are_named_and_the_others_are_billed(details, cause):
    bad = billable_contract(advertiser=BillableAdvertiserFactory(code="A", **details)).advertiser
    billable_contract(advertiser=BillableAdvertiserFactory(code="B", name="髙﨑𠮷商店"))

    status, report = command("--month", "2026-04")

    (error,), (issued,) = report["errors"], report["invoices"]
    assert (status, issued["number"], issued["total"]) == (3, "INV-000001", 33_000)
    assert issued["pay_url"].startswith("http")
    assert str(bad) in error
    assert cause in error
    Advertiser.objects.update(billing_email="keiri@example.com", billing_name="")
    assert [each.advertiser for each in run(APRIL)] == [bad]


def test_an_ended_contract_without_a_last_day_is_not_billed_for_ever():
    billable_contract(status="ended")

    status, report = command("--month", "2026-04")

    assert (status, report["invoices"]) == (3, [])
    assert "no last day" in report["errors"][0]


def test_a_write_refused_for_one_advertiser_leaves_no_gap_for_the_next():
    for code, yen in (("A", 13), ("B", 100)):
        billable_contract(advertiser=BillableAdvertiserFactory(code=code), monthly_yen=yen)
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE billing_billedmonth ADD CONSTRAINT fault CHECK (yen <> 13)")

    status, report = command("--month", "2026-04")

    assert (status, len(report["errors"])) == (3, 1)
    assert list(Invoice.objects.values_list("number", "subtotal")) == [("INV-000001", 100)]


def test_what_changed_since_the_preview_is_not_issued_unseen():
    contract, issuer = billable_contract(), current_issuer()
    bills = list(preview_month(APRIL, issuer=issuer))
    contract.fees.update(monthly_yen=1)

    (result,) = issue_bills(bills, issuer=issuer, by=None, today=APRIL)

    assert result.invoice is None
    assert "changed during the run" in result.problems[0]


def test_a_dry_run_gives_the_totals_and_saves_nothing():
    billable_contract()

    status, report = command("--month", "2026-04", "--dry-run")

    assert (status, [each["total"] for each in report["invoices"]]) == (0, [33_000])
    assert not Invoice.objects.exists()


@pytest.mark.parametrize("month", ["2026-13", "April", "2026", "2099-04", "0001-01", ""])
def test_a_mistyped_month_is_wrong_usage(month):
    assert command("--month", month)[0] == 2


def test_nothing_is_issued_without_a_sound_issuer():
    assert command("--month", "2026-04")[0] == 1
    billable_contract()
    Issuer.objects.update(registration_number="T1234567890123")

    status, report = command("--month", "2026-04")

    assert status == 1
    assert "not a registration number" in report["errors"][0]


def test_a_new_series_starts_from_one():
    issued_invoice()
    Issuer.objects.update(series="B")

    assert issued_invoice().number == "INV-B000001"


def test_queries_grow_with_invoices_only_and_a_previews_not_at_all():
    def costs(month):
        with CaptureQueriesContext(connection) as preview:
            bills = list(preview_month(month, issuer=issuer))
        with CaptureQueriesContext(connection) as issuing:
            list(issue_bills(bills, issuer=issuer, by=None, today=month))
        return len(preview), len(issuing) / len(bills)

    advertiser, issuer = billable_contract().advertiser, current_issuer()
    few = costs(APRIL)
    for _ in range(3):
        billable_contract()
        billable_contract(advertiser=advertiser)

    assert costs(JUNE) == few


def test_an_invoice_keeps_its_parties_as_they_were():
    invoice = issued_invoice(advertiser=BillableAdvertiserFactory(name="旧社名"))
    Advertiser.objects.update(name="新社名")
    Issuer.objects.update(registration_number="")

    invoice.refresh_from_db()

    assert invoice.recipient["name"] == "旧社名"
    assert invoice.issuer["registration_number"] == "T5835678256246"


@pytest.mark.parametrize(
    ("sql", "constraint"),
    [
        ("UPDATE billing_document SET issued_on = '2020-01-01'", "frozen"),
        ("UPDATE billing_invoice SET due_on = '2020-01-01'", "frozen"),
        ("UPDATE billing_line SET yen = 1", "frozen"),
        ("UPDATE billing_billedmonth SET month = '2020-01-01'", "frozen"),
        ("DELETE FROM billing_document", "kept"),
        ("DELETE FROM billing_invoice", "kept"),
        ("DELETE FROM billing_line", "kept"),
        ("DELETE FROM billing_billedmonth", "kept"),
        ("UPDATE billing_charge SET invoice_id = NULL", "charge_kept_once_billed"),
        ("DELETE FROM billing_charge", "charge_kept_once_billed"),
        (
            (
                "INSERT INTO billing_line (document_id, position, description, yen, tax_rate)"
                " SELECT id, 3, 'x', 0, 10 FROM billing_document"
            ),
            "no_line_after_issue",
        ),
        (
            (
                "INSERT INTO billing_billedmonth (contract_id, month, yen, invoice_id)"
                " SELECT contract_id, month, yen, invoice_id FROM billing_billedmonth"
            ),
            "month_billed_once",
        ),
        (
            (
                "INSERT INTO billing_document (id, kind, series, serial, number, issued_on,"
                " advertiser_id, issuer, recipient, line_count, taxes, subtotal, tax, total)"
                " SELECT gen_random_uuid(), kind, series, 3, 'INV-000003', issued_on,"
                " advertiser_id,"
                " issuer, recipient, line_count, taxes, subtotal, tax, total FROM billing_document"
            ),
            "numbered_without_gaps",
        ),
    ],
)
def test_the_database_itself_guards_what_was_issued(sql, constraint):
    charge(billable_contract().advertiser, 1)
    run(APRIL)
    assert BilledMonth.objects.count() == 1

    with pytest.raises(IntegrityError) as refusal, transaction.atomic():
        connection.cursor().execute(sql)

    assert classify(refusal.value).constraint == constraint


def repriced_in(month):
    (bill,) = preview_month(month, issuer=current_issuer())
    return [(now.month, billed, now.yen) for now, billed in bill.repriced]


def test_a_backdated_fee_is_reported_for_every_month_that_it_reaches():
    contract = billable_contract()
    run(JUNE)
    contract.fees.update(monthly_yen=40_000)

    assert repriced_in(date(2026, 7, 1)) == [(each, 30_000, 40_000) for each in (APRIL, MAY, JUNE)]
    run(date(2026, 7, 1))
    settle_differences(contract, by=None, today=JUNE)
    assert repriced_in(date(2026, 8, 1)) == []


def test_a_late_extension_reports_the_rest_of_the_month_that_was_billed_in_part():
    contract = billable_contract(ends_on=date(2026, 4, 10))
    run(APRIL)
    Contract.objects.filter(pk=contract.pk).update(ends_on=date(2026, 12, 31))

    assert repriced_in(date(2026, 8, 1)) == [(APRIL, 10_000, 30_000)]
