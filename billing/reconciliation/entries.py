"""A card payment, refund or dispute in one shape, so that Stripe's and ours can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from django.db.models import F, Q
from django.utils import timezone

from billing.models import Dispute, DisputeMovement, Payment, Refund
from billing.models.disputes import DECIDED
from billing.models.payments import MONEY_HAS_LEFT
from portal.db.queries import sum_of


class Sort(StrEnum):
    PAYMENT = "payment"
    REFUND = "refund"
    DISPUTE = "dispute"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """Amounts are what it did to Stripe's balance in all, so a refund that failed comes to 0."""

    sort: Sort
    stripe_id: str  # A payment's is that of its PaymentIntent.
    payment_intent: str
    on: date
    gross: int
    fee: int | None  # Ours is None until it has been read from Stripe.
    status: str = ""


def posted_since(day: date) -> dict[str, Entry]:
    """With those of any age that are unfinished or lack their fee."""
    has_moved = DisputeMovement.objects.filter(moved_on__gte=day).values("dispute")
    entries = (
        *_payments(Q(received_on__gte=day) | Q(fee_yen=None)),
        *_refunds(Q(refunded_on__gte=day) | Q(fee_yen=None) | Q(status=Refund.Status.PENDING)),
        *_disputes(Q(pk__in=has_moved) | ~Q(status__in=DECIDED)),
    )
    return {entry.stripe_id: entry for entry in entries}


def posted(sort: Sort, stripe_id: str) -> Entry | None:
    if sort is Sort.PAYMENT:
        return next(_payments(Q(payment_intent=stripe_id)), None)
    return next((_refunds if sort is Sort.REFUND else _disputes)(Q(stripe_id=stripe_id)), None)


def record_fee(entry: Entry) -> None:
    """Copy Stripe's fee, which no event carries. A dispute's are posted with its movements."""
    if entry.sort is Sort.PAYMENT:
        Payment.objects.filter(payment_intent=entry.stripe_id).update(fee_yen=entry.fee)
    elif entry.sort is Sort.REFUND:
        Refund.objects.filter(stripe_id=entry.stripe_id).update(fee_yen=entry.fee)


def _payments(wanted: Q) -> Iterator[Entry]:
    for payment in Payment.objects.filter(wanted).exclude(payment_intent=""):
        yield Entry(
            sort=Sort.PAYMENT,
            stripe_id=payment.payment_intent,
            payment_intent=payment.payment_intent,
            on=payment.received_on,
            gross=payment.yen,
            fee=payment.fee_yen,
        )


def _refunds(wanted: Q) -> Iterator[Entry]:
    for refund in Refund.objects.filter(wanted).exclude(stripe_id="").select_related("payment"):
        yield Entry(
            sort=Sort.REFUND,
            stripe_id=refund.stripe_id,
            payment_intent=refund.payment.payment_intent,
            on=refund.refunded_on,
            gross=-refund.yen if refund.status in MONEY_HAS_LEFT else 0,
            fee=refund.fee_yen,
            status=refund.status,
        )


def _disputes(wanted: Q) -> Iterator[Entry]:
    disputes = Dispute.objects.filter(wanted).annotate(
        payment_intent=F("payment__payment_intent"),
        gross=sum_of(DisputeMovement.objects.all(), "yen", per="dispute"),
        fee=sum_of(DisputeMovement.objects.all(), "fee_yen", per="dispute"),
    )
    for dispute in disputes:
        yield Entry(
            sort=Sort.DISPUTE,
            stripe_id=dispute.stripe_id,
            payment_intent=dispute.payment_intent,
            on=timezone.localdate(dispute.status_at),
            gross=dispute.gross,
            fee=dispute.fee,
            status=dispute.status,
        )
