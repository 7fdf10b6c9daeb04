"""Posting money, and putting it against invoices."""

import uuid
from collections.abc import Mapping
from datetime import date
from typing import Any

from django.db.models import Max, QuerySet, Sum
from django.utils.translation import gettext as _

from billing.documents.issuing import current_issuer, issue_document
from billing.documents.receipt_lines import receipt_contents
from billing.ledger.balances import outstanding, unallocated, with_balance, with_unallocated
from billing.models import Allocation, Invoice, Payment, Receipt, Withdrawal
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

# How much of one payment each invoice gets.
Shares = Mapping[Invoice, int]


class MoneyRefusedError(Exception):
    """Nothing was posted. The message tells a person why."""


def post_payment(
    *,
    advertiser: Advertiser,
    method: str,
    yen: int,
    received_on: date,
    by: User | None,
    meant_for: Invoice | None = None,
    allocations: Shares | None = None,
    payment_intent: str = "",
    reference: str = "",
    fee_yen: int | None = None,
    payment_id: uuid.UUID | None = None,
) -> Payment:
    """The payment, its allocations, its receipt and the receipt's outbox items share one commit.

    `meant_for` gets as much as it is owed. Whatever no invoice takes stays unallocated.
    """
    if meant_for:
        _require_same_advertiser(meant_for, advertiser_id=advertiser.pk)
    with bookkeeping():
        payment = Payment.objects.create(
            id=payment_id or uuid.uuid4(),
            advertiser=advertiser,
            method=method,
            yen=yen,
            received_on=received_on,
            meant_for=meant_for,
            payment_intent=payment_intent,
            reference=reference,
            fee_yen=fee_yen,
            needs_receipt=method == Payment.Method.CARD or gets_transfer_receipts(advertiser),
            created_by=by,
        )
        allocate(payment, shares=allocations or {}, by=by)
        if payment.needs_receipt:
            issue_receipt(payment)
    return payment


def gets_transfer_receipts(advertiser: Advertiser) -> bool:
    own = advertiser.transfer_receipts
    return current_issuer().transfer_receipts if own is None else own


def issue_receipt(payment: Payment) -> Receipt:
    """The payment's one receipt, for the whole amount and dated the day the money came."""
    with bookkeeping():
        if issued := payment.receipts.first():
            return issued
        refuse_if_withdrawn(payment)
        lines, taxes = receipt_contents(yen=payment.yen, shares=shares_of(payment))
        receipt = Receipt(payment=payment)
        issue_document(
            receipt,
            advertiser=payment.advertiser,
            lines=lines,
            taxes=taxes,
            issued_on=payment.received_on,
            by=payment.created_by,
        )
        return receipt


def shares_of(payment: Payment) -> dict[Invoice, int]:
    """What each invoice holds of the payment now."""
    invoices = Invoice.objects.filter(allocations__payment=payment).annotate(
        share=Sum("allocations__yen")
    )
    return {each: each.share for each in invoices.filter(share__gt=0).order_by("number")}


def allocate(payment: Payment, *, shares: Shares, by: User | None) -> None:
    """Make each named invoice hold this much of the payment; the others keep what they have.

    A lower share takes money back, so one call moves a misallocated amount, and repeating a call
    changes nothing.
    """
    with bookkeeping():
        refuse_if_withdrawn(payment)
        held = shares_of(payment)
        changes = {each: yen - held.get(each, 0) for each, yen in shares.items()}
        for invoice, change in changes.items():
            _require_same_advertiser(invoice, advertiser_id=payment.advertiser_id)
            _require_room(invoice, share=shares[invoice], change=change)
        _require_money(payment, yen=sum(changes.values()))
        for invoice, change in changes.items():
            if change:
                Allocation.objects.create(
                    payment=payment, invoice=invoice, yen=change, created_by=by
                )
            if change < 0:  # Or settling would put the money straight back.
                Payment.objects.filter(pk=payment.pk, meant_for=invoice).update(meant_for=None)
        settle(payment.advertiser)


def settle(advertiser: Advertiser) -> None:
    """Bring the allocations into line. Call it in the transaction that moved money or credited.

    Afterwards no payment gives more than is left of it, no invoice holds more than it is owed, and
    no remainder waits while the invoice that it was meant for is owed something.
    """
    with bookkeeping():
        payments = with_unallocated(advertiser.payments.all())
        for payment in payments.filter(unallocated__lt=0):
            _take_back(payment.allocations.all(), yen=-payment.unallocated)
        invoices = with_balance(Invoice.objects.filter(advertiser=advertiser))
        for invoice in invoices.filter(outstanding__lt=0):
            _take_back(invoice.allocations.all(), yen=-invoice.outstanding)
        remainders = payments.filter(unallocated__gt=0, meant_for__isnull=False)
        for payment in remainders.select_related("meant_for").order_by("created_at"):
            if share := min(payment.unallocated, outstanding(payment.meant_for)):
                Allocation.objects.create(payment=payment, invoice=payment.meant_for, yen=share)


def refuse_if_withdrawn(payment: Payment) -> None:
    if Withdrawal.objects.filter(payment=payment).exists():
        raise MoneyRefusedError(_("This transfer was entered by mistake, and has been withdrawn."))


def _take_back(allocations: QuerySet[Any], *, yen: int) -> None:
    """Undo this much of them, the latest first."""
    pairs = allocations.values("payment_id", "invoice_id")
    for pair in pairs.annotate(share=Sum("yen"), latest=Max("id")).order_by("-latest"):
        if taken := min(yen, pair["share"]):
            Allocation.objects.create(
                payment_id=pair["payment_id"], invoice_id=pair["invoice_id"], yen=-taken
            )
            yen -= taken


def _require_same_advertiser(invoice: Invoice, *, advertiser_id: uuid.UUID) -> None:
    if invoice.advertiser_id != advertiser_id:
        message = _("%(invoice)s is another advertiser's invoice.")
        raise MoneyRefusedError(message % {"invoice": invoice})


def _require_room(invoice: Invoice, *, share: int, change: int) -> None:
    if share < 0:
        message = _("The amount for %(invoice)s cannot be negative.")
        raise MoneyRefusedError(message % {"invoice": invoice})
    if change > (owed := outstanding(invoice)):
        message = _("%(invoice)s can take at most ¥%(most)s of this payment.")
        most = share - change + owed
        raise MoneyRefusedError(message % {"invoice": invoice, "most": f"{most:,}"})


def _require_money(payment: Payment, *, yen: int) -> None:
    if yen > 0 and (excess := yen - unallocated(payment)) > 0:
        message = _("The amounts add up to ¥%(excess)s more than there is of this payment.")
        raise MoneyRefusedError(message % {"excess": f"{excess:,}"})
