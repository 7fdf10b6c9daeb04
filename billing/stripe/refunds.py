"""Card refunds asked for in the admin. The request is stored first, and the worker sends it."""

from collections.abc import Sequence

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing import findings
from billing.ledger.balances import with_unallocated
from billing.ledger.payments import MoneyRefusedError
from billing.models import Payment, Refund
from billing.stripe import causes, mode, objects, posting, sdk
from billing.stripe.calls import StripeHandler
from delivery.models import OutboxItem
from delivery.models.outbox import AttemptResult
from delivery.outbox import outcomes
from delivery.outbox.enqueue import enqueue
from delivery.outbox.handlers import Subject
from delivery.outbox.outcomes import RequestFailedError
from portal.db.locks import bookkeeping
from portal.models import User

REFUND_KIND = "stripe_refund"


def refundable(payment: Payment) -> int:
    """What is left after refunds, disputes and the requests that are still to be sent."""
    gone = with_unallocated(Payment.objects.filter(pk=payment.pk)).get().refunded
    asked = payment.refunds.filter(status=Refund.Status.REQUESTED)
    return max(0, int(payment.yen - gone - asked.aggregate(yen=Sum("yen", default=0))["yen"]))


def request_refund(payment: Payment, *, yen: int, reason: str, by: User | None) -> Refund:
    """The books change only once Stripe has accepted the refund. Raises MoneyRefusedError."""
    if payment.method != Payment.Method.CARD:
        raise MoneyRefusedError(_("Only a card payment can be refunded through Stripe."))
    if setting := mode.missing_setting():
        raise MoneyRefusedError(
            _("A card cannot be refunded until %(setting)s is set.") % {"setting": setting}
        )
    with bookkeeping():
        left = refundable(payment)
        if not 0 < yen <= left:
            raise MoneyRefusedError(_too_much(yen, left=left))
        refund = Refund.objects.create(
            payment=payment,
            yen=yen,
            refunded_on=timezone.localdate(),
            status=Refund.Status.REQUESTED,
            reason=reason,
            created_by=by,
        )
        enqueue(kind=REFUND_KIND, key=str(refund.pk))
    return refund


class RefundHandler(StripeHandler):
    kind = REFUND_KIND
    label = gettext_lazy("Card refund")

    def call(self, item: OutboxItem) -> outcomes.Outcome:
        return _send(item)

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        found = Refund.objects.filter(pk__in=[item.key for item in items])
        refunds = {
            str(refund.pk): Subject(refund, [refund.payment])
            for refund in found.select_related("payment")
        }
        return {item.pk: refunds[item.key] for item in items if item.key in refunds}

    def discarding(self, items: Sequence[OutboxItem], *, by: User | None, reason: str) -> None:
        _release([item.key for item in items])
        findings.open_findings(findings.discarded_refunds(items))


def _send(item: OutboxItem) -> outcomes.Outcome:
    refund = Refund.objects.select_related("payment").get(pk=item.key)
    if refund.stripe_id:
        return outcomes.sent(detail=refund.stripe_id)
    made = _made_earlier(refund)
    if made is None:
        _reserve_again(refund)
        made = _ask_stripe(refund, key=_idempotency_key(item))
    # It is the answer to this very request, whatever metadata came back on it.
    made.metadata = {objects.REFUND_KEY: item.key}
    posting.post_refund(made)
    return outcomes.sent(detail=made.id, request=f"{made.payment_intent}: ¥{refund.yen:,}")


def _made_earlier(refund: Refund) -> objects.Refund | None:
    """An idempotency key may last only a day, and retries last longer.

    Even a first attempt looks, since a restored backup forgets the attempts made after it.
    """
    listed = sdk.list_refunds(refund.payment.payment_intent)
    ours = (each for each in listed if each.metadata.get(objects.REFUND_KEY) == str(refund.pk))
    return next(ours, None)


def _idempotency_key(item: OutboxItem) -> str:
    """New only after a refusal, which Stripe would replay under the old key.

    Stripe may yet carry out a request that it answered with a 500. Under the same key it repeats
    the 500 for a day or more, in which time the look before each retry finds such a refund.
    """
    refusals = item.attempts.filter(
        reason=sdk.REFUSED, result__in=[AttemptResult.FAILED, AttemptResult.DEAD]
    )
    return f"keiji-refund-{item.key}-{refusals.count()}"


def _ask_stripe(refund: Refund, *, key: str) -> objects.Refund:
    try:
        return sdk.create_refund(
            payment_intent=refund.payment.payment_intent,
            yen=refund.yen,
            refund_id=str(refund.pk),
            key=key,
        )
    except RequestFailedError as failure:
        if failure.permanent:
            _release([str(refund.pk)])
        raise


def _release(refund_ids: list[str]) -> None:
    """Free the amount of requests that Stripe never took. If it did after all, its event posts."""
    unsent = Refund.objects.filter(pk__in=refund_ids, stripe_id="")
    unsent.update(status=Refund.Status.FAILED)


def _reserve_again(refund: Refund) -> None:
    """A released request that is replayed must still fit in what is left."""
    if refund.status == Refund.Status.REQUESTED:
        return
    with bookkeeping():
        if refund.yen > (left := refundable(refund.payment)):
            raise posting.CannotPostError(causes.NOT_REFUNDABLE, _too_much(refund.yen, left=left))
        Refund.objects.filter(pk=refund.pk, stripe_id="").update(status=Refund.Status.REQUESTED)


def _too_much(yen: int, *, left: int) -> str:
    words = {"yen": f"{yen:,}", "left": f"{left:,}"}
    return _("¥%(yen)s cannot be refunded: ¥%(left)s of this payment is left to refund.") % words
