from datetime import date

import pytest

from billing.documents.issuing import NewLine
from billing.invoicing.credit_notes import (
    CreditRefusedError,
    credit_invoice,
    void_invoice,
    write_off,
)
from billing.invoicing.run import issue_month
from billing.ledger.balances import outstanding, unallocated
from billing.ledger.payments import post_payment
from billing.mail.queueing import mail_items
from billing.models import Charge, CreditNote, Issuer
from tests.helpers.billing_factories import billable_contract, issued_invoice

pytestmark = pytest.mark.django_db

APRIL, MAY, JUNE, JULY = (date(2026, month, 1) for month in (4, 5, 6, 7))
WHY = {"reason": "金額の訂正", "by": None, "today": MAY}


def run(month):
    (result,) = issue_month(month, by=None, today=month)
    return result.invoice


def credit(invoice, yen, **line):
    return credit_invoice(invoice, lines=[NewLine("値引", yen, **line)], **WHY)


def pay(invoice, yen):
    return post_payment(
        advertiser=invoice.advertiser,
        method="bank",
        yen=yen,
        received_on=MAY,
        by=None,
        meant_for=invoice,
    )


def test_voiding_mirrors_the_invoice_and_frees_its_months_and_charges():
    contract = billable_contract()
    Charge.objects.create(
        advertiser=contract.advertiser, description="値引", yen=-995, charged_on=APRIL
    )
    invoice = run(APRIL)
    Issuer.objects.update(rounding="up")

    note = void_invoice(invoice, **WHY)

    assert (note.number, note.taxes, outstanding(invoice)) == ("RET-000001", invoice.taxes, 0)
    assert mail_items(note).count() == 1
    contract.fees.update(monthly_yen=20_000)
    assert [line.yen for line in run(APRIL).lines.all()] == [20_000, -995]
    with pytest.raises(CreditRefusedError, match="already void"):
        void_invoice(invoice, **WHY)


def test_a_line_never_spans_a_month_that_stays_billed():
    billable_contract()
    april, _may = run(APRIL), run(MAY)
    void_invoice(april, **WHY)

    lines = run(JULY).lines.all()

    assert [(line.starts_on, line.yen) for line in lines] == [(APRIL, 30_000), (JUNE, 60_000)]


def test_a_correction_leaves_the_month_billed():
    billable_contract()
    invoice = run(APRIL)

    assert credit(invoice, 1_000).total == 1_100
    assert outstanding(invoice) == 31_900
    assert issue_month(APRIL, by=None, today=MAY) == []


@pytest.mark.parametrize("rounding", ["down", "nearest", "up"])
def test_credits_in_parts_give_back_exactly_the_tax_that_was_charged(rounding):
    billable_contract()
    Issuer.objects.update(rounding=rounding)
    invoice = issued_invoice(yen=315)

    notes = [credit(invoice, 105) for _ in range(3)]

    assert (sum(note.tax for note in notes), outstanding(invoice)) == (invoice.tax, 0)
    with pytest.raises(CreditRefusedError, match="credited in full"):
        credit(invoice, 1)


def test_voiding_after_a_correction_credits_only_the_rest():
    invoice = issued_invoice()
    credit(invoice, 1_005)

    note = void_invoice(invoice, **WHY)

    assert (note.total, [line.yen for line in note.lines.all()]) == (31_895, [30_000, -1_005])


def test_money_paid_on_a_voided_invoice_stays_visible():
    invoice = issued_invoice()
    payment = pay(invoice, 33_000)

    void_invoice(invoice, **WHY)

    assert (outstanding(invoice), unallocated(payment)) == (0, 33_000)


@pytest.mark.parametrize("short", [1, 440, 555])
def test_a_write_off_is_exactly_the_shortfall(short):
    invoice = issued_invoice()
    pay(invoice, 33_000 - short)
    with pytest.raises(CreditRefusedError, match="cannot be written off"):
        write_off(invoice, yen_with_tax=short + 1, **WHY)

    note = write_off(invoice, yen_with_tax=short, **WHY)

    assert (note.total, outstanding(invoice)) == (short, 0)


def test_a_write_off_keeps_within_each_rate():
    invoice = issued_invoice(lines=[NewLine("a", 100), NewLine("b", 100, tax_rate=8)])

    assert write_off(invoice, yen_with_tax=218, **WHY).taxes == invoice.taxes


@pytest.mark.parametrize(
    ("line", "reason", "cause"),
    [
        (NewLine("値引", 30_001), "訂正", "Only ¥30,000"),
        (NewLine("値引", 1, tax_rate=8), "訂正", "left to credit at 8%"),
        (NewLine("値引", -1), "訂正", "at least ¥1"),
        (NewLine("値引", 1), " ", "needs a reason"),
        (NewLine("値引", 1), "お詫び🙇", "cannot print"),
    ],
)
def test_a_bad_credit_is_refused_with_its_cause(line, reason, cause):
    with pytest.raises(CreditRefusedError, match=cause):
        credit_invoice(issued_invoice(), lines=[line], reason=reason, by=None, today=MAY)

    assert not CreditNote.objects.exists()
