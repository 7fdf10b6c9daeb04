"""Bank transfers, in and out, which a person enters from the bank's statement."""

import uuid
from collections.abc import Collection
from datetime import date
from typing import Any

from django.db.models import Sum
from django.utils.translation import gettext as _

from billing.invoicing.credit_notes import write_off
from billing.ledger.balances import open_invoices, outstanding
from billing.ledger.payments import MoneyRefusedError, Shares, post_payment, settle, shares_of
from billing.models import Invoice, Payment, Refund
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

# Printed on the return invoice, so it is Japanese whoever enters the transfer.
SHORTFALL_REASON = "振込手数料等の入金差額"


class PossibleRepeatError(MoneyRefusedError):
    """A transfer of this amount from this advertiser is already posted for this day."""


def enter_transfer(
    *,
    payment_id: uuid.UUID,
    advertiser: Advertiser,
    yen: int,
    received_on: date,
    by: User | None,
    today: date,
    reference: str = "",
    shares: Shares | None = None,
    write_off_rest: Collection[Invoice] = (),
    is_another: bool = False,
) -> tuple[Payment, bool]:
    """Post a transfer with its write-offs, all or nothing. Also says whether it is new.

    The form chooses `payment_id`, so sending it twice books once. With no `shares`, the money goes
    where `usual_shares` puts it.
    """
    facts = {"advertiser": advertiser, "yen": yen, "received_on": received_on}
    with bookkeeping():
        alike = Payment.objects.filter(method=Payment.Method.BANK, **facts)
        if posted := alike.filter(pk=payment_id, reference=reference).first():
            return posted, False
        if Payment.objects.filter(pk=payment_id).exists():
            raise MoneyRefusedError(
                _("This form has already booked a different transfer. Open a new one for this.")
            )
        if alike.exists() and not is_another:
            raise PossibleRepeatError(
                _("A transfer of this amount from this advertiser is already booked for this day.")
            )
        payment = post_payment(
            payment_id=payment_id,
            advertiser=advertiser,
            method=Payment.Method.BANK,
            yen=yen,
            received_on=received_on,
            reference=reference,
            allocations=usual_shares(advertiser, yen=yen) if shares is None else shares,
            by=by,
        )
        for invoice in write_off_rest:
            _write_off_shortfall(invoice, payment=payment, by=by, today=today)
    return payment, True


def usual_shares(advertiser: Advertiser, *, yen: int) -> dict[Invoice, int]:
    """An invoice that is owed exactly this amount gets it. Otherwise the longest due come first."""
    invoices: list[Any] = list(open_invoices(advertiser))
    if exact := next((each for each in invoices if each.outstanding == yen), None):
        return {exact: yen}
    shares = {}
    for invoice in invoices:
        if share := min(yen, invoice.outstanding):
            shares[invoice] = share
            yen -= share
    return shares


def refund_transfer(
    payment: Payment, *, yen: int, refunded_on: date, reason: str, by: User | None
) -> Refund:
    """Record money sent back through the bank. It comes out of the unallocated part first."""
    if payment.method != Payment.Method.BANK:
        raise MoneyRefusedError(_("A card payment is refunded through Stripe."))
    if refunded_on < payment.received_on:
        raise MoneyRefusedError(_("A refund cannot be dated before its payment."))
    with bookkeeping():
        left = payment.yen - payment.refunds.aggregate(yen=Sum("yen", default=0))["yen"]
        if yen > left:
            message = _("Only ¥%(left)s of this payment is left to refund.")
            raise MoneyRefusedError(message % {"left": f"{left:,}"})
        refund = Refund.objects.create(
            payment=payment,
            yen=yen,
            refunded_on=refunded_on,
            status=Refund.Status.SUCCEEDED,
            reason=reason,
            created_by=by,
        )
        settle(payment.advertiser)
    return refund


def _write_off_shortfall(
    invoice: Invoice, *, payment: Payment, by: User | None, today: date
) -> None:
    if invoice not in shares_of(payment):
        message = _("None of this transfer goes to %(invoice)s, so it has no shortfall.")
        raise MoneyRefusedError(message % {"invoice": invoice})
    if shortfall := outstanding(invoice):
        write_off(invoice, yen_with_tax=shortfall, reason=SHORTFALL_REASON, by=by, today=today)
