import datetime
import uuid

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from billing.documents.issuing import NewLine
from billing.documents.pdf.layout import render
from billing.invoicing.credit_notes import credit_invoice, void_invoice
from billing.invoicing.run import issue_month
from billing.ledger import balances
from billing.ledger.payments import (
    MoneyRefusedError,
    allocate,
    issue_receipt,
    post_payment,
    shares_of,
)
from billing.ledger.statements import AGES, ageing_totals, statement_of, with_ageing
from billing.ledger.transfers import enter_transfer, refund_transfer
from billing.ledger.unsettled import contracts_that_are
from billing.models import CreditNote, CreditProposal, Invoice, Payment, Receipt
from delivery.models import Run
from portal.models import Advertiser
from tests.helpers.billing_factories import billable_contract, issued_invoice
from tests.helpers.concurrency import run_together
from tests.helpers.delivering import command
from tests.helpers.factories import FIRST_DAY
from tests.helpers.papers import text_of

pytestmark = pytest.mark.django_db

DAY = datetime.date(2026, 4, 20)


def transfer(invoice, yen, **details):
    details = {"payment_id": uuid.uuid4(), "received_on": DAY, "today": DAY, "by": None} | details
    return enter_transfer(advertiser=invoice.advertiser, yen=yen, **details)[0]


def status(invoice, today=DAY):
    return balances.invoice_status(invoice, today=today)


def test_one_transfer_a_bank_fee_short_pays_two_invoices_with_one_receipt():
    first = issued_invoice()
    second = issued_invoice(advertiser=first.advertiser, yen=10_001)

    payment = transfer(first, 43_561, write_off_rest=[second])

    connection.check_constraints()
    assert shares_of(payment) == {first: 33_000, second: 10_561}
    assert (status(first), status(second)) == ("paid", "paid")
    assert CreditNote.objects.get().total == 440
    receipt = Receipt.objects.get()
    assert (receipt.total, receipt.tax, receipt.lines.count()) == (43_561, 0, 2)
    assert issue_receipt(payment) == receipt


def test_a_transfer_of_exactly_one_invoices_amount_goes_to_that_invoice():
    older = issued_invoice()
    newer = issued_invoice(advertiser=older.advertiser, yen=10_000)

    assert shares_of(transfer(older, 11_000)) == {newer: 11_000}


def test_an_overpayment_stays_visible_until_it_is_refunded():
    invoice = issued_invoice()
    payment = transfer(invoice, 40_000)
    assert balances.advertiser_balance(invoice.advertiser) == -7_000

    refund_transfer(payment, yen=7_000, refunded_on=DAY, reason="過入金", by=None)

    assert (status(invoice), balances.unallocated(payment)) == ("paid", 0)
    with pytest.raises(MoneyRefusedError, match="Only ¥33,000"):
        refund_transfer(payment, yen=33_001, refunded_on=DAY, reason="過入金", by=None)


def test_a_receipt_agrees_with_its_invoices_says_what_they_were_for_and_is_no_tax_document():
    first = issued_invoice(lines=[NewLine("制作費", 45_678)])
    second = issued_invoice(advertiser=first.advertiser, yen=45_678)

    transfer(first, 100_490)

    receipt = Receipt.objects.get()
    assert list(receipt.lines.values_list("description", "yen")) == [
        (f"制作費 (請求書 {first})", 50_245),
        (f"広告掲載料 (請求書 {second})", 50_245),
    ]
    text = text_of(render(receipt))
    assert (receipt.tax, "登録番号" in text, "10%" in text) == (0, False, False)


def test_a_refused_write_off_books_nothing_at_all():
    paid = issued_invoice()
    untouched = issued_invoice(advertiser=paid.advertiser)

    with pytest.raises(MoneyRefusedError, match="no shortfall"):
        transfer(paid, 33_000, write_off_rest=[untouched])

    assert not Payment.objects.exists()
    assert not Receipt.objects.exists()


def test_money_moved_off_the_invoice_it_was_meant_for_stays_moved():
    wrong = issued_invoice()
    right = issued_invoice(advertiser=wrong.advertiser)
    payment = post_payment(
        advertiser=wrong.advertiser,
        method="bank",
        yen=33_000,
        received_on=DAY,
        by=None,
        meant_for=wrong,
    )

    for _twice in range(2):
        allocate(payment, shares={wrong: 0, right: 20_000}, by=None)

    assert (status(wrong), status(right)) == ("unpaid", "part_paid")
    assert balances.unallocated(payment) == 13_000
    with pytest.raises(MoneyRefusedError, match="another advertiser"):
        allocate(payment, shares={issued_invoice(): 1}, by=None)


def billing_status(contract):
    """By the contract's own badge, and by the lists that have it."""
    [listed] = [each for each in balances.ContractBilling if contract in contracts_that_are(each)]
    assert listed == balances.contract_status(contract)
    return listed


def test_a_contract_goes_from_unbilled_to_billed_to_paid_and_back_when_voided():
    contract = billable_contract()
    assert billing_status(contract) == "unbilled"
    invoice = issue_month(FIRST_DAY, by=None, today=FIRST_DAY)[0].invoice
    assert billing_status(contract) == "billed"
    payment = transfer(invoice, invoice.total)
    assert billing_status(contract) == "paid"

    void_invoice(invoice, reason="誤請求", by=None, today=DAY)

    assert (billing_status(contract), status(invoice)) == ("unbilled", "void")
    assert balances.unallocated(payment) == invoice.total


def test_a_contract_is_billed_while_anything_is_owed_and_credited_if_nothing_was_paid():
    contracts = [billable_contract() for _ in range(2)]
    issue_month(FIRST_DAY, by=None, today=FIRST_DAY)
    part_paid, given_up = (each.billed_months.get().invoice for each in contracts)
    transfer(part_paid, 1)
    lines = [NewLine.like(given_up.lines.get(), yen=given_up.subtotal)]
    credit_invoice(given_up, lines=lines, reason="値引き", by=None, today=DAY)

    assert list(map(billing_status, contracts)) == ["billed", "credited"]


def test_ageing_counts_each_invoice_once_on_the_right_side_of_each_boundary():
    advertiser = None
    for power, days in enumerate([0, 1, 30, 31, 60, 61, 90, 91]):
        due_on = DAY - datetime.timedelta(days)
        advertiser = issued_invoice(
            yen=10 * 2**power, advertiser=advertiser, due_on=due_on
        ).advertiser

    row = with_ageing(Advertiser.objects.all(), today=DAY).get()

    expected = [11 * units for units in (1, 2 + 4, 8 + 16, 32 + 64, 128)]
    totals = ageing_totals(Advertiser.objects.all(), today=DAY)
    assert [getattr(row, age.name) for age in AGES] == expected
    assert [totals[age.name] for age in AGES] == expected
    assert (row.overdue, row.balance, totals["balance"]) == (11 * 254, 11 * 255, 11 * 255)


def test_a_statement_brings_forward_what_came_before_its_period():
    invoice = issued_invoice()
    transfer(invoice, 3_000)

    statement = statement_of(invoice.advertiser, starts_on=DAY)

    assert statement.brought_forward == 33_000
    assert [(entry.yen, balance) for entry, balance in statement.rows] == [(-3_000, 30_000)]


def test_two_transfers_at_once_never_overpay_an_invoice(transactional_db):
    invoice = issued_invoice()

    run_together(lambda: transfer(invoice, 30_000), lambda: transfer(invoice, 20_000))

    assert balances.outstanding(invoice) == 0
    assert sorted(Receipt.objects.values_list("serial", flat=True)) == [1, 2]


def test_seed_demos_contracts_can_be_billed_for_this_month():
    command("seed_demo", "--placements", "2")

    exit_status, said = command("issue_invoices", "--month", f"{timezone.localdate():%Y-%m}")

    assert (exit_status, len(said["invoices"])) == (0, 2)


@time_machine.travel("2026-06-20T12:00+09:00")  # Early in a month, nothing is yet late to bill.
def test_the_demo_opens_on_paid_and_overdue_invoices(transactional_db):
    command("seed_demo", "--placements", "4", "--showcase")

    connection.check_constraints()
    statuses = [status(each, timezone.localdate()) for each in Invoice.objects.all()]
    assert (len(statuses), statuses.count("paid")) == (6, 3)
    assert "overdue" in statuses
    assert Run.objects.filter(subject="payments").count() == 30
    assert Run.objects.filter(subject="payments").latest("started_at").open_count == 3
    assert [each.missed for each in CreditProposal.objects.all()] == [3]
    checks = command("status")[1]["checks"]
    assert {"daily_age_seconds", "failed_daily_steps"} <= {c["name"] for c in checks if c["ok"]}
