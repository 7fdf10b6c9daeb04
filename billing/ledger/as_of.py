"""What was owed on a past day, going by the dates of documents and payments."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import Q, QuerySet, Sum

from billing.ledger.statements import AGES
from billing.models import Allocation, CreditNote, DisputeMovement, Invoice, Payment, Refund
from billing.models.payments import MONEY_HAS_LEFT
from portal.models import Advertiser


@dataclass
class Owed:
    advertiser: Advertiser
    # In the order of `AGES`.
    ages: list[int] = field(default_factory=lambda: [0] * len(AGES))
    unallocated: int = 0

    @property
    def balance(self) -> int:
        return sum(self.ages) - self.unallocated


def owed_in_all(*, on: date) -> int:
    return sum(_invoiced(on).values()) - sum(_paid(on).values())


def ageing_on(day: date) -> list[Owed]:
    """By code. Money counts from the day it came, wherever it was put later."""
    owed, money = _invoiced(day), _paid(day)
    pairs = Allocation.objects.values_list("payment", "invoice").order_by("payment", "invoice")
    # What a later refund or credit took back was still in place on that day.
    for wanted in (Q(), Q(yen__lt=0, created_by=None, created_at__date__gt=day)):
        for payment, invoice, yen in pairs.filter(wanted).annotate(Sum("yen")):
            if (share := min(abs(yen), money[payment], owed[invoice])) > 0:
                money[payment] -= share
                owed[invoice] -= share
    customers = Advertiser.objects.in_bulk()
    rows: dict[Any, Owed] = {}
    for pk, customer, due_on in Invoice.objects.values_list("pk", "advertiser", "due_on"):
        if owed[pk]:
            late = (day - due_on).days
            age = next(
                n for n, each in enumerate(AGES) if each.most_days is None or late <= each.most_days
            )
            rows.setdefault(customer, Owed(customers[customer])).ages[age] += owed[pk]
    for pk, customer in Payment.objects.values_list("pk", "advertiser"):
        if money[pk]:
            rows.setdefault(customer, Owed(customers[customer])).unallocated += money[pk]
    return sorted(rows.values(), key=lambda row: row.advertiser.code)


def _invoiced(day: date) -> Counter[Any]:
    """By invoice, less its return invoices."""
    owed = _sums(Invoice.objects.filter(issued_on__lte=day), "pk", "total")
    owed.subtract(
        _sums(CreditNote.objects.filter(issued_on__lte=day, withdrawal=None), "original", "total")
    )
    return owed


def _paid(day: date) -> Counter[Any]:
    """By payment, less what had gone back."""
    money = _sums(Payment.objects.filter(received_on__lte=day, withdrawal=None), "pk", "yen")
    refunds = Refund.objects.filter(refunded_on__lte=day, status__in=MONEY_HAS_LEFT)
    money.subtract(_sums(refunds, "payment", "yen"))
    money.update(
        _sums(DisputeMovement.objects.filter(moved_on__lte=day), "dispute__payment", "yen")
    )
    return money


def _sums(rows: QuerySet[Any], key: str, column: str) -> Counter[Any]:
    return Counter(dict(rows.order_by().values_list(key).annotate(in_all=Sum(column))))
