"""Which invoices and payments the closed months hold for good, so that nobody reads them again.

Their rows are frozen, and each closing brings every earlier entry up to date. So what one closing
has seen can change only through a row that was added since, or in the ways that are named here.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from django.db.models import CharField, F, QuerySet
from django.db.models.functions import Cast, TruncMonth

from billing.models import BilledMonth, CreditNote, Document, Invoice, Line, Payment

# As in an entry's key. It also spares making a hundred thousand UUIDs.
_ID = Cast("pk", CharField())


@dataclass(frozen=True)
class Sources:
    # The ids of the invoices, return invoices and payments whose entries are final.
    settled: set[str]
    # The others.
    invoices: QuerySet[Invoice]
    payments: QuerySet[Payment]


def sources_beside(fixed_keys: Collection[str], *, first_open: date) -> Sources:
    if not fixed_keys:
        return Sources(set(), Invoice.objects.all(), Payment.objects.all())
    notes = defaultdict(list)
    for note, invoice in CreditNote.objects.order_by().values_list(_ID, _text("original")):
        notes[invoice].append(note)
    changing, settled, invoices = _may_change(first_open), set[str](), []
    for invoice, kind in Invoice.objects.order_by().values_list(_ID, "kind"):
        ids = [invoice, *notes[invoice]]
        keys = [f"{kind}:{invoice}", *(f"return:{note}" for note in notes[invoice])]
        if changing.isdisjoint(ids) and all(key in fixed_keys for key in keys):
            settled.update(ids)
        else:
            invoices.append(invoice)
    payments = []
    for payment in Payment.objects.order_by().values_list(_ID, flat=True):
        if payment not in changing and f"payment:{payment}" in fixed_keys:
            settled.add(payment)
        else:
            payments.append(payment)
    return Sources(
        settled, Invoice.objects.filter(pk__in=invoices), Payment.objects.filter(pk__in=payments)
    )


def _may_change(first_open: date) -> set[str]:
    still_to_earn = (
        Invoice.objects.filter(month__gte=first_open).values_list(_ID),
        BilledMonth.objects.filter(month__gte=first_open).values_list(_text("invoice")),
        Line.objects.filter(starts_on__gte=first_open).values_list(_text("document")),
    )
    # A credit for several months is shared among them by today's terms.
    spans = Line.objects.annotate(last=TruncMonth("ends_on")).filter(starts_on__lt=F("last"))
    notes = (
        spans.filter(document__kind=Document.Kind.CREDIT_NOTE).values_list(_text("document")),
        CreditNote.objects.exclude(withdrawal=None).values_list(_ID),
    )
    # Stripe may report its fee at any time.
    payments = Payment.objects.exclude(withdrawal=None, method=Payment.Method.BANK)
    found = (*still_to_earn, *notes, payments.values_list(_ID))
    return {pk for rows in found for (pk,) in rows.order_by()}


def _text(relation: str) -> Cast:
    return Cast(relation, CharField())
