import pytest
from django.db import IntegrityError, transaction

from billing.invoicing.credit_notes import void_invoice, write_off
from billing.ledger.balances import advertiser_balance, outstanding
from billing.ledger.mistakes import withdraw_refund, withdraw_transfer, withdraw_write_off
from billing.ledger.payments import MoneyRefusedError, allocate
from billing.ledger.statements import statement_of
from billing.ledger.transfers import refund_transfer
from billing.models import CreditNote, Document, Payment, Receipt, Refund
from billing.reconciliation.unfinished import remainders, unsent_receipts
from tests.billing.ledger.test_ledger import DAY, transfer
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import drain
from tests.helpers.pages import choose, confirm, messages_of, run_action, url_of
from tests.helpers.smtp import body_of

WHY = {"reason": "別の広告主", "by": None}


@pytest.fixture
def invoice(db):
    return issued_invoice()


def test_one_action_withdraws_a_transfer_with_all_that_came_of_it(invoice, role_client, smtp):
    before = statement_of(invoice.advertiser)
    payment, accounting = (
        transfer(invoice, 3_256, write_off_rest=[invoice]),
        role_client("accounting"),
    )
    drain()
    receipt = Receipt.objects.get()
    pdf = url_of(Document(pk=receipt.pk), "pdf")
    issued = b"".join(accounting.get(pdf))

    page = choose(accounting, "withdraw", [payment])
    assert ("RCT-000001" in page.text, "¥29,744" in page.text) == (True, True)
    assert messages_of(confirm(accounting, page, reason="桁の誤り"))[0] == "Done: 1. Skipped: 0."
    drain()

    assert statement_of(invoice.advertiser) == before
    assert (outstanding(invoice), advertiser_balance(invoice.advertiser)) == (33_000, 33_000)
    assert (list(remainders()), unsent_receipts()[0], Refund.objects.count()) == ([], [], 0)
    assert "領収書 RCT-000001" in body_of(smtp.messages[-1])
    assert "桁の誤り" not in body_of(smtp.messages[-1])
    assert b"".join(accounting.get(pdf)) == issued
    for shown in (payment, receipt, CreditNote.objects.get(), Payment, Receipt, Document):
        assert "Withdrawn as a mistake" in accounting.get(url_of(shown)).text or (
            "counts nowhere" in accounting.get(url_of(shown)).text
        )
    row = (
        b"".join(accounting.get(url_of(Payment) + "export.csv")).decode().splitlines()[1].split(",")
    )
    assert (row[3], row[-1]) == ("", "3256")
    assert "withdrawn" in messages_of(run_action(accounting, "send_again", [receipt]))[1]
    assert "withdrawn" in messages_of(run_action(accounting, "withdraw", [payment], reason="x"))[1]


def test_a_receipt_that_has_not_gone_never_goes_and_the_transfer_can_be_entered_again(
    invoice, smtp
):
    withdraw_transfer(transfer(invoice, 33_000), **WHY)
    drain()
    assert len(smtp.messages) == 1
    transfer(invoice, 33_000)
    assert outstanding(invoice) == 0


def test_a_write_off_goes_with_its_own_transfer_or_alone(invoice):
    first = transfer(invoice, 10_000)
    transfer(invoice, 22_560, write_off_rest=[invoice])
    withdraw_transfer(first, **WHY)
    assert outstanding(invoice) == 10_000
    withdraw_write_off(CreditNote.objects.get(), **WHY)
    assert outstanding(invoice) == 10_440
    assert void_invoice(invoice, today=DAY, **WHY).total == 33_000


def test_a_refund_is_withdrawn_before_its_transfer(invoice):
    payment = transfer(invoice, 40_000)
    refund = refund_transfer(payment, yen=7_000, refunded_on=DAY, **WHY)
    with pytest.raises(MoneyRefusedError, match="It has a refund"):
        withdraw_transfer(payment, **WHY)
    withdraw_refund(refund, **WHY)
    assert advertiser_balance(invoice.advertiser) == -7_000
    withdraw_transfer(payment, **WHY)
    with pytest.raises(IntegrityError, match="payment_not_withdrawn"), transaction.atomic():
        payment.allocations.create(invoice=invoice, yen=1)


def test_a_write_off_made_after_the_money_was_moved_away_stays(invoice):
    payment = transfer(invoice, 1_000)
    allocate(payment, shares={invoice: 0}, by=None)
    write_off(invoice, yen_with_tax=33_000, today=DAY, **WHY)
    withdraw_transfer(payment, **WHY)
    assert outstanding(invoice) == 0
