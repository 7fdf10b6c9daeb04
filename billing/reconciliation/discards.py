"""Giving up an outbox item that carries money or a receipt opens a finding in the same commit."""

from collections.abc import Iterable, Iterator, Sequence
from uuid import UUID

from billing.mail import queueing
from billing.models import Document, Payment, Receipt, Refund, StripeEvent
from billing.reconciliation import kinds
from delivery.models import OutboxItem
from delivery.reconciliation.base import FindingKind, Observation
from delivery.reconciliation.findings import open_finding
from portal.console.display import record_url

_MONEY_EVENTS = (
    r"^(checkout\.session\.(completed|async_payment_succeeded)|refund\.|charge\.(refund|dispute))"
)


def report(observations: Iterable[Observation]) -> None:
    for observation in observations:
        open_finding(kinds.SUBJECT, observation)


def of_events(items: Sequence[OutboxItem]) -> Iterator[Observation]:
    """Except one whose payment or refund has been posted another way."""
    for item in items:
        event = StripeEvent.objects.filter(stripe_id=item.key, type__regex=_MONEY_EVENTS).first()
        if event is None:
            continue
        payments = Payment.objects.exclude(payment_intent="")
        payment = payments.filter(payment_intent=event.payment_intent).first()
        if not (payment and _is_posted(event, payment)):
            yield _discarded(
                item, f"{event.type} ({event})", payment.advertiser_id if payment else None
            )


def of_refunds(items: Sequence[OutboxItem]) -> Iterator[Observation]:
    for item in items:
        refund = Refund.objects.select_related("payment").get(pk=item.key)
        if not refund.stripe_id:
            yield _discarded(item, str(refund), refund.payment.advertiser_id)


def of_mails(items: Sequence[OutboxItem]) -> Iterator[Observation]:
    """Except a document that another mail has carried."""
    for item in items:
        document = Document.objects.get(pk=queueing.document_id(item))
        if queueing.mail_items(document).filter(state=OutboxItem.State.SENT).exists():
            continue
        if document.kind == Document.Kind.RECEIPT:
            yield unsent_receipt(Receipt.objects.get(pk=document.pk).payment)
        else:
            yield _discarded(item, document.number, document.advertiser_id)


def unsent_receipt(payment: Payment) -> Observation:
    return about_payment(kinds.RECEIPT_NOT_SENT, payment, yen=payment.yen)


def about_payment(kind: FindingKind, payment: Payment, *, yen: int) -> Observation:
    values = {"advertiser": payment.advertiser.code, "yen": yen, "on": str(payment.received_on)}
    link = record_url(Payment, payment.pk)
    return Observation(kind.name, str(payment.pk), values, payment.advertiser_id, link)


def _is_posted(event: StripeEvent, payment: Payment) -> bool:
    if event.type.startswith("checkout."):
        return True
    return event.type == "refund.created" and (
        payment.refunds.exclude(stripe_id="").filter(stripe_id=event.object_id).exists()
    )


def _discarded(item: OutboxItem, about: str, advertiser_id: UUID | None) -> Observation:
    key, link = f"{item.kind}:{item.key}", record_url(OutboxItem, item.pk)
    return Observation(kinds.DISCARDED.name, key, {"about": about}, advertiser_id, link)
