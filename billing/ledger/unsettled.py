"""The few invoices and payments, among all the years', that do not come to nothing.

`balances` works a balance out row by row, which suits a page of rows. To find the unsettled ones
that would cost several subqueries for every row ever written, so this adds up each table once.
"""

from collections import Counter, defaultdict
from datetime import date
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL

from billing.ledger.balances import ContractBilling, with_balance, with_unallocated
from billing.models import Allocation, BilledMonth, Invoice, Payment
from billing.models.payments import MONEY_HAS_LEFT
from portal.models import Contract

_OUTSTANDING = """
    SELECT id, sum(yen)::bigint AS yen FROM (
        SELECT id, total AS yen FROM billing_document WHERE kind IN ('invoice', 'opening')
        UNION ALL
        SELECT original_id, -total FROM billing_creditnote
        JOIN billing_document note ON note.id = document_ptr_id AND kind = 'credit_note'
        WHERE NOT EXISTS (SELECT FROM billing_withdrawal WHERE document_id = note.id)
        UNION ALL
        SELECT invoice_id, -yen FROM billing_allocation
    ) entries GROUP BY id HAVING sum(yen) > 0
"""
_UNALLOCATED = """
    SELECT id, sum(yen)::bigint AS yen FROM (
        SELECT id, yen FROM billing_payment
        UNION ALL
        SELECT payment_id, -yen FROM billing_refund WHERE status = ANY(%s)
        UNION ALL
        SELECT payment_id, yen FROM billing_disputemovement
        JOIN billing_dispute dispute ON dispute.id = dispute_id
        UNION ALL
        SELECT payment_id, -yen FROM billing_allocation
    ) entries GROUP BY id
    HAVING sum(yen) <> 0
        AND NOT EXISTS (SELECT FROM billing_withdrawal WHERE payment_id = entries.id)
"""
_HAS_LEFT = [[status.value for status in MONEY_HAS_LEFT]]


def _ids(sums: str, params: list[Any]) -> RawSQL:
    """Through an array, or the planner expects half of the table and reads it all again."""
    return RawSQL(f"SELECT unnest(ARRAY(SELECT id FROM ({sums}) sums))", params)  # noqa: S608, S611


def owed_invoices() -> QuerySet[Any]:
    """As `with_balance` gives them."""
    return with_balance(Invoice.objects.filter(pk__in=_ids(_OUTSTANDING, [])))


def payments_with_remainder() -> QuerySet[Any]:
    """As `with_unallocated` gives them."""
    return with_unallocated(Payment.objects.filter(pk__in=_ids(_UNALLOCATED, _HAS_LEFT)))


def contracts_that_are(status: ContractBilling) -> QuerySet[Contract]:
    """Those whose `billing_status` it is."""

    def billed(**which: Any) -> Q:
        months = BilledMonth.objects.filter(contract=OuterRef("pk"), voided_by=None, **which)
        return Q(Exists(months))

    sums = Allocation.objects.values("invoice").annotate(in_all=Sum("yen"))
    owes = billed(invoice__in=_ids(_OUTSTANDING, []))
    has_paid = billed(invoice__in=sums.filter(in_all__gt=0).values("invoice"))
    conditions = {
        ContractBilling.UNBILLED: ~billed(),
        ContractBilling.BILLED: owes,
        ContractBilling.PAID: ~owes & has_paid,
        ContractBilling.CREDITED: ~owes & ~has_paid & billed(),
    }
    return Contract.objects.filter(conditions[status])


def balances_by_customer() -> dict[UUID, Counter[date | None]]:
    """What is outstanding by its due date, and under None what is unallocated."""
    statement = f"""
        SELECT advertiser_id, due_on, yen FROM ({_OUTSTANDING}) owed,
        LATERAL (
            SELECT advertiser_id, due_on FROM billing_document
            JOIN billing_invoice ON document_ptr_id = id WHERE id = owed.id LIMIT 1
        ) invoice
        UNION ALL
        SELECT (SELECT advertiser_id FROM billing_payment WHERE id = held.id), NULL, yen
        FROM ({_UNALLOCATED}) held
    """  # noqa: S608
    balances: dict[UUID, Counter[date | None]] = defaultdict(Counter)
    with connection.cursor() as cursor:
        cursor.execute(statement, _HAS_LEFT)
        for customer, due_on, yen in cursor:
            balances[customer][due_on] += yen
    return balances
