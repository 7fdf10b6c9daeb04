"""Issuing, paying, correcting, voiding, refunding and withdrawing, in any order and repeated.

The model below keeps its own books, and takes from Keiji only the records to act on.
"""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from billing.documents.issuing import NewLine
from billing.invoicing.credit_notes import (
    CreditRefusedError,
    credit_invoice,
    void_invoice,
    write_off,
)
from billing.invoicing.run import issue_month
from billing.ledger import balances, mistakes
from billing.ledger.as_of import ageing_on
from billing.ledger.payments import MoneyRefusedError
from billing.ledger.statements import AGES, Ageing, statement_of, with_ageing
from billing.ledger.transfers import enter_transfer, refund_transfer
from billing.ledger.unsettled import owed_invoices, payments_with_remainder
from billing.models import CreditNote, Invoice, Line, Payment
from portal.models import Advertiser
from tests.helpers.billing_factories import BillableAdvertiserFactory, billable_contract

DAY = date(2026, 6, 30)
WHY = {"reason": "見本", "by": None}
REFUSALS = (CreditRefusedError, MoneyRefusedError)
# What each contract comes to in a month. The agency's are 50,000 and 10,000, less 20%.
NET = {"direct": [12_340, 30_000], "agency": [40_000, 8_000]}
pick = st.integers(0, 999)


@dataclass
class Sale:
    invoice: Invoice
    payer: str
    months: set
    left: list
    written_off: dict = field(default_factory=dict)
    is_void: bool = False

    @property
    def worth(self):
        """With tax. Every line is a multiple of ¥10, so nothing is rounded."""
        return 0 if self.is_void else sum(self.left) * 11 // 10 - sum(self.written_off.values())


@dataclass
class Money:
    payment: Payment
    payer: str
    refunds: dict = field(default_factory=dict)
    is_withdrawn: bool = False

    @property
    def worth(self):
        return 0 if self.is_withdrawn else self.payment.yen - sum(self.refunds.values())


def one_of(things, number):
    return things[number % len(things)]


class Books(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.start = transaction.savepoint()
        self.payers = {name: BillableAdvertiserFactory(code=name) for name in NET}
        for n, yen in enumerate(NET["direct"]):
            billable_contract(code=f"D{n}", advertiser=self.payers["direct"], monthly_yen=yen)
        agency = {"billed_to": self.payers["agency"], "commission": 20}
        self.clients = [
            billable_contract(code=f"G{n}", monthly_yen=yen, **agency).advertiser
            for n, yen in enumerate((50_000, 10_000))
        ]
        self.sales, self.money = [], []
        self.issue(4)

    def teardown(self):
        transaction.savepoint_rollback(self.start)

    @rule(month=st.integers(4, 6))
    def issue(self, month):
        for result in issue_month(date(2026, month, 1), by=None, today=DAY):
            payer = result.invoice.advertiser.code
            billed = [
                sale.months for sale in self.sales if sale.payer == payer and not sale.is_void
            ]
            months = set(range(4, month + 1)).difference(*billed)
            spans = [1, 1] if months == {4, 6} else [len(months)]
            sale = Sale(result.invoice, payer, months, [y * n for y in NET[payer] for n in spans])
            # A bank fee that was forgiven on the void invoice is forgiven again.
            sale.written_off = {note.pk: note.total for note in result.invoice.credit_notes.all()}
            self.sales.append(sale)

    @rule(which=pick, short=st.sampled_from([0, 440, 20_000, -5_000]), rest=st.booleans())
    def pay(self, which, short, rest):
        sale = one_of(self.sales, which)
        owed = balances.outstanding(sale.invoice)
        if (yen := (owed or 9_000) - short) <= 0:
            return
        form = {
            "payment_id": uuid.uuid4(),
            "advertiser": self.payers[sale.payer],
            "shares": {sale.invoice: min(yen, owed)},
            "write_off_rest": [sale.invoice] if rest and yen < owed else [],
        }
        for _twice in range(2):
            payment, _new = enter_transfer(
                **form, yen=yen, received_on=DAY, by=None, today=DAY, is_another=True
            )
        self.money.append(Money(payment, sale.payer))
        if form["write_off_rest"]:
            sale.written_off[sale.invoice.credit_notes.latest("serial").pk] = short

    @rule(which=pick, line=pick, part=st.sampled_from([1, 2]))
    def correct(self, which, line, part):
        sale = one_of(self.sales, which)
        position = line % len(sale.left)
        sold = sale.invoice.lines.get(position=position + 1)
        yen = sold.yen // part // 10 * 10
        try:
            note = credit_invoice(
                sale.invoice, lines=[NewLine.like(sold, yen=yen)], today=DAY, **WHY
            )
        except CreditRefusedError:
            assert sale.is_void or sale.written_off or yen > sale.left[position]
        else:
            assert note.total == yen * 11 // 10
            sale.left[position] -= yen

    @rule(which=pick)
    def void(self, which):
        sale = one_of(self.sales, which)
        with suppress(*REFUSALS):
            void_invoice(sale.invoice, today=DAY, **WHY)
            sale.is_void = True

    @rule(which=pick)
    def forgive(self, which):
        sale = one_of(self.sales, which)
        with suppress(*REFUSALS):
            sale.written_off[write_off(sale.invoice, yen_with_tax=660, today=DAY, **WHY).pk] = 660

    @precondition(lambda self: self.money)
    @rule(which=pick, yen=st.sampled_from([500, 13_000]))
    def refund(self, which, yen):
        money = one_of(self.money, which)
        try:
            money.refunds[refund_transfer(money.payment, yen=yen, refunded_on=DAY, **WHY)] = yen
        except MoneyRefusedError:
            assert yen > money.worth

    @precondition(lambda self: self.money)
    @rule(which=pick)
    def withdraw(self, which):
        money = one_of(self.money, which)
        if money.refunds:
            mistakes.withdraw_refund(money.refunds.popitem()[0], **WHY)
            return
        listed = {note.pk for note in mistakes.write_offs_of(money.payment)}
        try:
            mistakes.withdraw_transfer(money.payment, **WHY)
        except MoneyRefusedError:
            assert money.is_withdrawn
        else:
            money.is_withdrawn = True
            for sale in self.sales:
                sale.written_off = {k: v for k, v in sale.written_off.items() if k not in listed}

    @rule(which=pick)
    def withdraw_write_off(self, which):
        sale = one_of(self.sales, which)
        if sale.written_off and not sale.is_void:
            mistakes.withdraw_write_off(
                CreditNote.objects.get(pk=sale.written_off.popitem()[0]), **WHY
            )

    @invariant()
    def each_balance_is_the_models(self):
        for name, payer in self.payers.items():
            sold, paid = (
                sum(e.worth for e in side if e.payer == name) for side in (self.sales, self.money)
            )
            assert balances.advertiser_balance(payer) == statement_of(payer).balance == sold - paid
        assert not Invoice.objects.filter(advertiser__in=self.clients).exists()
        assert not balances.with_balance(Invoice.objects.all()).filter(outstanding__lt=0).exists()

    @invariant()
    def the_books_added_up_at_once_agree_with_each_row(self):
        owed = balances.with_balance(Invoice.objects.all()).filter(outstanding__gt=0)
        held = balances.with_unallocated(Payment.objects.all()).exclude(unallocated=0)
        assert {*owed_invoices(), *payments_with_remainder()} == {*owed, *held}
        everyone, columns = Advertiser.objects.all(), ("pk", "overdue", "unallocated", "balance")
        at_once, by_row = Ageing(today=DAY).onto(everyone), with_ageing(everyone, today=DAY)
        assert set(at_once.values_list(*columns)) == set(by_row.values_list(*columns))
        ages = {e.pk: [*(getattr(e, age.name) for age in AGES), e.unallocated] for e in by_row}
        as_of = {e.advertiser.pk: [*e.ages, e.unallocated] for e in ageing_on(DAY)}
        assert as_of == {pk: amounts for pk, amounts in ages.items() if any(amounts)}

    @invariant()
    def no_line_is_credited_past_its_amount(self):
        given = Line.objects.filter(document__creditnote__purpose="correction")
        for line in Line.objects.filter(pk__in=given.values("corrects")):
            assert sum(each.yen for each in given.filter(corrects=line)) <= line.yen
        connection.check_constraints()


@pytest.mark.django_db
def test_each_balance_equals_one_worked_out_apart():
    quick = settings(
        max_examples=8,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Books, settings=quick)
