"""What is owed. Nothing here is stored: it all follows from rows that are never rewritten.

invoice's outstanding = total - return invoices - allocations
payment's unallocated = amount - refunds + disputed money (negative while held) - allocations
advertiser's balance  = invoiced - credited - paid + refunded
                      = sum of outstanding - sum of unallocated

Whatever has a `Withdrawal` was entered by mistake, and counts nowhere.
"""

from datetime import date
from typing import Any

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When
from django.utils.translation import gettext_lazy as _

from billing.models import Allocation, CreditNote, DisputeMovement, Invoice, Payment, Refund
from billing.models.payments import MONEY_HAS_LEFT
from portal.db.queries import has_one, sum_of
from portal.models import Advertiser, Contract


class InvoiceStatus(models.TextChoices):
    UNPAID = "unpaid", _("Unpaid")
    PART_PAID = "part_paid", _("Partly paid")
    OVERDUE = "overdue", _("Overdue")
    PAID = "paid", _("Paid")
    CREDITED = "credited", _("Credited in full")
    VOID = "void", _("Void")


class ContractBilling(models.TextChoices):
    UNBILLED = "unbilled", _("Unbilled")
    BILLED = "billed", _("Billed")
    PAID = "paid", _("Paid")
    CREDITED = "credited", _("Credited in full")


def with_balance(invoices: QuerySet[Invoice]) -> QuerySet[Any]:
    """Adds `credited`, `allocated`, `outstanding` and `is_void`."""
    voids = CreditNote.objects.filter(original=OuterRef("pk"), purpose=CreditNote.Purpose.VOID)
    return invoices.annotate(
        credited=sum_of(CreditNote.objects.filter(withdrawal=None), "total", per="original"),
        allocated=sum_of(Allocation.objects.all(), "yen", per="invoice"),
        outstanding=F("total") - F("credited") - F("allocated"),
        is_void=Exists(voids),
    )


def with_unallocated(payments: QuerySet[Payment]) -> QuerySet[Any]:
    """Adds `refunded` (disputed money included), `allocated` and `unallocated`.

    `unallocated` is negative only if a refund and a dispute together took more than was paid.
    """
    refunds = sum_of(Refund.objects.filter(status__in=MONEY_HAS_LEFT), "yen", per="payment")
    disputed = sum_of(DisputeMovement.objects.all(), "yen", per="dispute__payment")
    return payments.annotate(
        refunded=refunds - disputed,
        allocated=sum_of(Allocation.objects.all(), "yen", per="payment"),
        unallocated=Case(
            When(withdrawal=None, then=F("yen") - F("refunded") - F("allocated")),
            default=0,
            output_field=models.BigIntegerField(),
        ),
    )


def with_account_balance(advertisers: QuerySet[Any]) -> QuerySet[Any]:
    """Adds `unallocated` and `balance`, which is negative when we hold more than is owed."""
    owed = sum_of(with_balance(Invoice.objects.all()), "outstanding", per="advertiser")
    held = sum_of(with_unallocated(Payment.objects.all()), "unallocated", per="advertiser")
    annotated: QuerySet[Any] = advertisers.annotate(unallocated=held, balance=owed - held)
    return annotated


def with_billing_status(contracts: QuerySet[Contract]) -> QuerySet[Any]:
    """Adds `billing_status`, a `ContractBilling`. A void invoice counts for nothing."""
    invoices = Invoice.objects.filter(
        billed_months__contract=OuterRef("pk"), billed_months__voided_by=None
    )
    owed = with_balance(invoices).filter(outstanding__gt=0)
    paid = with_balance(invoices).filter(allocated__gt=0)
    return contracts.annotate(
        billing_status=Case(
            When(has_one(owed), then=Value(ContractBilling.BILLED.value)),
            When(has_one(paid), then=Value(ContractBilling.PAID.value)),
            When(has_one(invoices), then=Value(ContractBilling.CREDITED.value)),
            default=Value(ContractBilling.UNBILLED.value),
        )
    )


def open_invoices(advertiser: Advertiser) -> QuerySet[Any]:
    """Those on which something is owed, the longest due first."""
    invoices = with_balance(Invoice.objects.filter(advertiser=advertiser))
    return invoices.filter(outstanding__gt=0).order_by("due_on", "number")


def outstanding(invoice: Invoice) -> int:
    """As the database has it now, whenever `invoice` was loaded."""
    return int(_reloaded(invoice).outstanding)


def unallocated(payment: Payment) -> int:
    return int(with_unallocated(Payment.objects.all()).get(pk=payment.pk).unallocated)


def advertiser_balance(advertiser: Advertiser) -> int:
    return int(with_account_balance(Advertiser.objects.all()).get(pk=advertiser.pk).balance)


def contract_status(contract: Contract) -> ContractBilling:
    found = with_billing_status(Contract.objects.all()).get(pk=contract.pk)
    return ContractBilling(found.billing_status)


def invoice_status(invoice: Invoice, *, today: date) -> InvoiceStatus:
    """Costs no query for an invoice that came through `with_balance`."""
    known: Any = invoice if hasattr(invoice, "outstanding") else _reloaded(invoice)
    if known.is_void:
        return InvoiceStatus.VOID
    if known.outstanding <= 0:
        return InvoiceStatus.PAID if known.allocated else InvoiceStatus.CREDITED
    if invoice.due_on < today:
        return InvoiceStatus.OVERDUE
    return InvoiceStatus.PART_PAID if known.allocated else InvoiceStatus.UNPAID


def _reloaded(invoice: Invoice) -> Any:
    return with_balance(Invoice.objects.all()).get(pk=invoice.pk)
