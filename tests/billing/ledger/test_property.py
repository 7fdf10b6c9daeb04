"""Whatever happens to an advertiser's money, in whatever order, the books agree with a tally."""

import datetime
import random
import uuid
from contextlib import suppress

import pytest
from django.db import connection

from billing.documents.issuing import NewLine
from billing.documents.wording import yen as in_yen
from billing.invoicing.credit_notes import (
    CreditRefusedError,
    credit_invoice,
    void_invoice,
    write_off,
)
from billing.ledger import balances
from billing.ledger.payments import MoneyRefusedError, allocate, post_payment
from billing.ledger.statements import statement_of
from billing.ledger.transfers import enter_transfer, refund_transfer
from billing.models import Account, Invoice, Payment
from billing.stripe import objects, posting
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.pages import url_of

DAY = datetime.date(2026, 4, 20)
NOON = datetime.datetime(2026, 4, 20, 3, tzinfo=datetime.UTC)
STEPS = 40


class Books:
    """One advertiser's story. `owed` is invoiced - credited - paid + refunded, kept by hand."""

    def __init__(self, chance):
        self.chance = chance
        self.invoices = [issued_invoice()]
        self.advertiser = self.invoices[0].advertiser
        self.owed = self.invoices[0].total
        self.transfers = []
        self.undelivered = []

    def invoice(self):
        self.invoices.append(issued_invoice(advertiser=self.advertiser, yen=self._some(50_000)))
        self.owed += self.invoices[-1].total

    def credit(self):
        invoice, why = self._invoice(), {"reason": "見本", "by": None, "today": DAY}
        lines, yen = [NewLine("値引", self._some(invoice.subtotal))], self._some(900)
        ways = [
            lambda: void_invoice(invoice, **why),
            lambda: credit_invoice(invoice, lines=lines, **why),
            lambda: write_off(invoice, yen_with_tax=yen, **why),
        ]
        self.owed -= self.chance.choice(ways)().total

    def transfer(self):
        yen = self._some(60_000)
        payment, _is_new = enter_transfer(
            payment_id=uuid.uuid4(),
            advertiser=self.advertiser,
            yen=yen,
            received_on=DAY,
            by=None,
            today=DAY,
        )
        self.transfers.append(payment)
        self.owed -= yen

    def refund(self):
        if self.transfers:
            payment = self.chance.choice(self.transfers)
            yen = self._some(payment.yen)
            refund_transfer(payment, yen=yen, refunded_on=DAY, reason="見本", by=None)
            self.owed += yen

    def move(self):
        if self.transfers:
            shares = {self._invoice(): 0, self._invoice(): self._some(9_000)}
            allocate(self.chance.choice(self.transfers), shares=shares, by=None)

    def card(self):
        """Stripe will report a refund and a dispute of it, each report twice and in any order."""
        invoice, intent = self._invoice(), f"pi_{uuid.uuid4().hex}"
        post_payment(
            advertiser=self.advertiser,
            method="card",
            yen=invoice.total,
            received_on=DAY,
            by=None,
            meant_for=invoice,
            payment_intent=intent,
        )
        self.owed -= invoice.total
        refunded = self._some(invoice.total)
        reports = self._refund_reports(intent, refunded)
        self.undelivered += (reports + self._dispute_reports(intent, invoice.total)) * 2

    def deliver(self):
        self.chance.shuffle(self.undelivered)
        for _ in self.undelivered[:3]:
            self.undelivered.pop()()

    def _refund_reports(self, intent, yen):
        statuses = ["pending", "succeeded", "failed"][: self.chance.randint(1, 3)]
        self.owed += 0 if "failed" in statuses else yen
        facts = {"id": f"re_{intent}", "payment_intent": intent, "amount": yen}
        refunds = [objects.Refund(status=status, **facts) for status in statuses]
        return [lambda each=each: posting.post_refund(each) for each in refunds]

    def _dispute_reports(self, intent, yen):
        moves = [{"id": f"txn_{intent}_{n}", "amount": n * yen} for n in (-1, 1)]
        statuses = ["needs_response", "won"][: self.chance.randint(0, 2)]
        self.owed += yen if len(statuses) == 1 else 0
        facts = {"id": f"dp_{intent}", "payment_intent": intent}
        disputes = [
            objects.Dispute(status=status, balance_transactions=moves[:count], **facts)
            for count, status in enumerate(statuses, start=1)
        ]
        return [lambda each=each: posting.post_dispute(each, as_of=NOON) for each in disputes]

    def _invoice(self):
        return self.chance.choice(self.invoices)

    def _some(self, most):
        return self.chance.randint(1, most)


def assert_nothing_is_over_allocated():
    owed = {each.pk: each for each in balances.with_balance(Invoice.objects.all())}
    assert all(each.outstanding >= 0 and each.allocated >= 0 for each in owed.values())
    for payment in balances.with_unallocated(Payment.objects.all()):
        assert 0 <= payment.allocated <= max(0, payment.yen - payment.refunded)
        if payment.meant_for_id and payment.unallocated > 0:
            assert owed[payment.meant_for_id].outstanding == 0


@pytest.mark.parametrize("seed", range(4))
def test_invoiced_less_credited_less_paid_plus_refunded_is_the_balance_shown(admin_client, seed):
    chance = random.Random(seed)
    accounts = [Books(chance), Books(chance)]
    steps = ["invoice", "credit", "transfer", "refund", "move", "card", "deliver", "deliver"]

    for _ in range(STEPS):
        with suppress(MoneyRefusedError, CreditRefusedError):
            getattr(chance.choice(accounts), chance.choice(steps))()
        assert_nothing_is_over_allocated()

    for books in accounts:
        while books.undelivered:
            books.deliver()
        page = admin_client.get(url_of(Account(pk=books.advertiser.pk)))
        assert f"Balance: {in_yen(books.owed)}<" in page.text
        assert statement_of(books.advertiser).balance == books.owed
    assert_nothing_is_over_allocated()
    connection.check_constraints()
