"""What was owed on a past day, going by the dates of documents and payments."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db import connection
from django.db.models import Q, Sum

from billing.ledger.statements import AGES, age_of
from billing.models import Allocation, Invoice, Payment
from billing.models.payments import MONEY_HAS_LEFT
from portal.models import Advertiser

# Each is by the day's documents and money, less today's allocations. Few do not come to nothing.
_INVOICES_LEFT = """
    SELECT id, sum(yen)::bigint FROM (
        SELECT id, total AS yen FROM billing_document
        WHERE kind IN ('invoice', 'opening') AND issued_on <= %(day)s
        UNION ALL
        SELECT original_id, -total FROM billing_creditnote
        JOIN billing_document note ON note.id = document_ptr_id AND issued_on <= %(day)s
        WHERE NOT EXISTS (SELECT FROM billing_withdrawal WHERE document_id = note.id)
        UNION ALL
        SELECT invoice_id, -yen FROM billing_allocation
    ) entries GROUP BY id HAVING sum(yen) <> 0
"""
_PAYMENTS_LEFT = """
    SELECT id, sum(yen)::bigint FROM (
        SELECT id, yen FROM billing_payment payment WHERE received_on <= %(day)s
        AND NOT EXISTS (SELECT FROM billing_withdrawal WHERE payment_id = payment.id)
        UNION ALL
        SELECT payment_id, -yen FROM billing_refund
        WHERE refunded_on <= %(day)s AND status = ANY(%(has_left)s)
        UNION ALL
        SELECT payment_id, yen FROM billing_disputemovement
        JOIN billing_dispute dispute ON dispute.id = dispute_id WHERE moved_on <= %(day)s
        UNION ALL
        SELECT payment_id, -yen FROM billing_allocation
    ) entries GROUP BY id HAVING sum(yen) <> 0
"""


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
    return _left(_INVOICES_LEFT, on).total() - _left(_PAYMENTS_LEFT, on).total()


def ageing_on(day: date) -> list[Owed]:
    """By code. Money counts from the day it came, wherever it was put later."""
    owed, money = _left(_INVOICES_LEFT, day), _left(_PAYMENTS_LEFT, day)
    pairs = Allocation.objects.values_list("payment", "invoice").order_by("payment", "invoice")
    # An allocation stands if both its sides come to nothing. The others are undone, and made again
    # as far as that day's amounts allow.
    in_doubt = Q(invoice__in=list(owed)) | Q(payment__in=list(money))
    undone = list(pairs.filter(in_doubt).annotate(Sum("yen")))
    for payment, invoice, yen in undone:
        money[payment] += yen
        owed[invoice] += yen
    # What a later refund or credit took back was still in place on that day.
    taken_back = pairs.filter(yen__lt=0, created_by=None, created_at__date__gt=day)
    for payment, invoice, yen in (*undone, *taken_back.annotate(Sum("yen"))):
        if (share := min(abs(yen), money[payment], owed[invoice])) > 0:
            money[payment] -= share
            owed[invoice] -= share
    invoices = Invoice.objects.filter(pk__in=[pk for pk, yen in owed.items() if yen])
    payments = Payment.objects.filter(pk__in=[pk for pk, yen in money.items() if yen])
    customers = Advertiser.objects.only("code", "name").in_bulk()
    rows: dict[Any, Owed] = {}
    for pk, customer, due_on in invoices.values_list("pk", "advertiser", "due_on"):
        age = AGES.index(age_of(due_on, today=day))
        rows.setdefault(customer, Owed(customers[customer])).ages[age] += owed[pk]
    for pk, customer in payments.values_list("pk", "advertiser"):
        rows.setdefault(customer, Owed(customers[customer])).unallocated += money[pk]
    return sorted(rows.values(), key=lambda row: row.advertiser.code)


def _left(statement: str, day: date) -> Counter[Any]:
    with connection.cursor() as cursor:
        has_left = [status.value for status in MONEY_HAS_LEFT]
        cursor.execute(statement, {"day": day, "has_left": has_left})
        return Counter(dict(cursor.fetchall()))
