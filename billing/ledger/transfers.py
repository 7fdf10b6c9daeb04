"""Bank transfers, in and out, which a person enters from the bank's statement."""

import uuid
from collections.abc import Collection
from datetime import date, timedelta
from typing import Any

from django.db.models import Sum
from django.utils.translation import gettext as _

from billing.invoicing.credit_notes import write_off
from billing.ledger.balances import open_invoices, outstanding
from billing.ledger.payments import (
    MoneyRefusedError,
    Shares,
    post_payment,
    refuse_if_withdrawn,
    settle,
    shares_of,
)
from billing.mail.notices import tell_of_refund
from billing.models import Invoice, Payment, Refund
from billing.models.payments import MONEY_HAS_LEFT
from billing.stripe.closing import close_stale_checkouts
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

# Printed on the return invoice, so it is Japanese whoever enters the transfer.
SHORTFALL_REASON = "振込手数料等の入金差額"
_WEEK = timedelta(days=7)


class PossibleRepeatError(MoneyRefusedError):
    """A transfer of this amount from this advertiser is already posted for this day."""


class WriteOffUnseenError(MoneyRefusedError):
    """The write-offs come to another sum than the one that a person was shown."""

    def __init__(self, yen: int) -> None:
        message = _("Nothing is booked yet. This writes off ¥%(yen)s. Check that, and confirm.")
        super().__init__(message % {"yen": f"{yen:,}"})
        self.yen = yen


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
    write_off_seen: int | None = None,
) -> tuple[Payment, bool]:
    """Post a transfer with its write-offs, all or nothing. Also says whether it is new.

    The form chooses `payment_id`, so sending it twice books once. With no `shares`, the money goes
    where `usual_shares` puts it. With `write_off_seen`, any other sum of write-offs is refused.
    """
    facts = {"advertiser": advertiser, "yen": yen, "received_on": received_on}
    with bookkeeping():
        alike = Payment.objects.filter(method=Payment.Method.BANK, withdrawal=None, **facts)
        if posted := alike.filter(pk=payment_id, reference=reference).first():
            return posted, False
        if Payment.objects.filter(pk=payment_id).exists():
            raise MoneyRefusedError(
                _("This form has already booked a different transfer. Open a new one for this.")
            )
        week = (received_on - _WEEK, received_on + _WEEK)
        imported = advertiser.payments.filter(yen=yen, deposit__received_on__range=week)
        if not (alike.exists() or is_another) and imported.exists():
            raise PossibleRepeatError(
                _(
                    "A deposit of this amount from this advertiser was imported within a week"
                    " of this day."
                )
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
        short = sum(
            _write_off_shortfall(each, payment, by=by, today=today) for each in write_off_rest
        )
        if short and write_off_seen not in (None, short):
            raise WriteOffUnseenError(short)
        for invoice in shares_of(payment):
            close_stale_checkouts(invoice)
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
    payment: Payment,
    *,
    yen: int,
    refunded_on: date,
    reason: str,
    by: User | None,
    tell: bool = False,
) -> Refund:
    """Record money sent back through the bank. It comes out of the unallocated part first."""
    if payment.method != Payment.Method.BANK:
        raise MoneyRefusedError(_("A card payment is refunded through Stripe."))
    if refunded_on < payment.received_on:
        raise MoneyRefusedError(_("A refund cannot be dated before its payment."))
    with bookkeeping():
        refuse_if_withdrawn(payment)
        gone = payment.refunds.filter(status__in=MONEY_HAS_LEFT)
        left = payment.yen - gone.aggregate(yen=Sum("yen", default=0))["yen"]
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
        if tell:
            tell_of_refund(refund)
    return refund


def _write_off_shortfall(
    invoice: Invoice, payment: Payment, *, by: User | None, today: date
) -> int:
    if invoice not in shares_of(payment):
        message = _("None of this transfer goes to %(invoice)s, so it has no shortfall.")
        raise MoneyRefusedError(message % {"invoice": invoice})
    if shortfall := outstanding(invoice):
        write_off(invoice, yen_with_tax=shortfall, reason=SHORTFALL_REASON, by=by, today=today)
    return shortfall
