"""Several addresses, paper, and what a customer may go without."""

from datetime import date

import pytest

from billing.invoicing.credit_notes import void_invoice, write_off
from billing.mail.reminding import send_reminders
from billing.models import Issuer, Letter, Receipt
from billing.reconciliation.unfinished import unsent_receipts
from delivery.models import OutboxItem
from tests.billing.invoicing.test_terms import APRIL, issue
from tests.billing.ledger.test_ledger import DAY, transfer
from tests.helpers.april import noon
from tests.helpers.billing_factories import (
    BillableAdvertiserFactory,
    IssuerFactory,
    billable_contract,
    issued_invoice,
)
from tests.helpers.delivering import drain, edit
from tests.helpers.pages import choose, messages_of, run_action
from tests.helpers.papers import pages_of
from tests.helpers.smtp import body_of

pytestmark = pytest.mark.django_db

LATE = date(2026, 6, 5)


@pytest.fixture(autouse=True)
def bank_is_known(db):
    IssuerFactory(bank_known_through=LATE)


def test_each_address_gets_its_own_mail_and_reminder(smtp):
    both = ["a@example.com", "b@example.com"]
    issued_invoice(advertiser=BillableAdvertiserFactory(billing_email="、".join(both)))
    drain()
    assert (send_reminders(today=LATE), send_reminders(today=LATE)) == (1, 0)
    drain()
    assert [each["To"] for each in smtp.messages] == both * 2


@pytest.fixture
def by_post():
    advertiser = BillableAdvertiserFactory(delivery="post", billing_email="")
    billable_contract(advertiser=advertiser)
    return issue(APRIL)[0]


def printed(client):
    return pages_of(
        b"".join(choose(client, "print_letters", list(Letter.objects.filter(status="waiting"))))
    )


def test_paper_waits_in_a_list_until_it_is_printed_and_marked(by_post, role_client, time_machine):
    time_machine.move_to(noon(LATE))
    accounting = role_client("accounting")
    transfer(by_post, 1_000)
    edit(by_post.advertiser, billing_address="転居先1-1")
    letters = list(Letter.objects.all())
    assert not OutboxItem.objects.filter(kind="document_mail").exists()
    assert (unsent_receipts()[0], send_reminders(today=LATE)) == ([], 0)
    assert "Print it first" in messages_of(run_action(accounting, "mark_posted", letters))[1]

    cover, invoice, receipt = printed(accounting)
    assert ("転居先1-1" in cover, "請求書" in invoice, "電子的" in receipt) == (True, True, False)
    assert messages_of(run_action(accounting, "mark_posted", letters)) == ["Done: 2. Skipped: 0."]

    assert (send_reminders(today=LATE), send_reminders(today=LATE)) == (1, 0)
    assert "¥32,000のご入金を確認できておりません" in printed(accounting)[0]
    transfer(by_post, 32_000)
    assert "確認できておりません" not in printed(accounting)[0]


@pytest.mark.parametrize(
    ("everyone", "own", "sent"), [(False, None, 0), (True, False, 0), (False, True, 1)]
)
def test_receipts_and_small_return_invoices_can_be_turned_off(smtp, everyone, own, sent):
    choice = dict.fromkeys(("transfer_receipts", "small_returns_sent"), own)
    invoice = issued_invoice(advertiser=BillableAdvertiserFactory(**choice))
    Issuer.objects.update(**dict.fromkeys(choice, everyone))
    transfer(invoice, 100)
    for yen in (9_999, 10_000):
        write_off(invoice, yen_with_tax=yen, reason="値引", by=None, today=DAY)
    drain()

    bodies = "".join(map(body_of, smtp.messages))
    assert [bodies.count(n) for n in ("RCT-000001", "RET-000001", "RET-000002")] == [sent, sent, 1]
    assert (Receipt.objects.count(), unsent_receipts()[0]) == (sent, [])


def test_a_receipt_can_still_be_issued_on_request(role_client):
    payment = transfer(
        issued_invoice(advertiser=BillableAdvertiserFactory(transfer_receipts=False)), 5
    )
    for _twice in range(2):
        run_action(role_client("accounting"), "give_receipt", [payment])
    assert Receipt.objects.get().total == 5


@pytest.mark.parametrize("now", [["b@example.com"], ["b@example.com", "c@example.com"]])
def test_a_changed_list_of_addresses_gets_one_copy_each(smtp, now):
    advertiser = BillableAdvertiserFactory(billing_email="a@example.com, b@example.com")
    issued_invoice(advertiser=advertiser)
    edit(advertiser, billing_email=",".join(now))
    drain()
    assert sorted(each["To"] for each in smtp.messages) == now


def test_a_void_is_always_told_unless_the_invoice_never_left(by_post, smtp):
    Issuer.objects.update(small_returns_sent=False)
    for invoice in (by_post, issued_invoice(yen=5_000)):
        void_invoice(invoice, reason="誤り", by=None, today=DAY)
    drain()
    assert "RET-000002" in body_of(smtp.messages[-1])
    assert not Letter.objects.filter(status="waiting").exists()
