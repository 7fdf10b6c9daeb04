"""What can be wrong with money, in the words of the report.

A run finds most of it. Giving up an outbox item that carries money or a receipt opens a finding at
once, in the same commit.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.utils.translation import gettext_lazy as _

from billing.documents.wording import yen
from billing.invoicing.charged import Difference
from billing.mail import queueing
from billing.models import Document, Payment, Receipt, Refund, StripeEvent
from delivery.models import Finding, OutboxItem
from delivery.reconciliation.base import FindingKind, Observation, Values
from delivery.reconciliation.findings import open_finding
from portal.console.display import record_url
from portal.formats.dates import day_text, month_text
from portal.models import Contract

SUBJECT = "payments"


_MONEY_EVENTS = (
    r"^(checkout\.session\.(completed|async_payment_succeeded)|refund\.|charge\.(refund|dispute))"
)
_REFUNDS_DAY = re.compile(r"(?<=\()\d{4}-\d\d-\d\d(?=\)$)")


def _say(sentence: object, values: Values) -> str:
    """Every number in a payments finding is an amount."""
    words = {
        name: yen(value) if isinstance(value, int) else value for name, value in values.items()
    }
    if "on" in values:
        words["on"] = day_text(values["on"])
    if "month" in values:
        words["month"] = month_text(values["month"])
    if "about" in values:
        words["about"] = _REFUNDS_DAY.sub(lambda day: day_text(day[0]), values["about"])
    return str(sentence) % words


def _kind(name: str, *, says: object, **rest: Any) -> FindingKind:
    return FindingKind(name=name, describe=partial(_say, says), **rest)


PAYMENT_NOT_BOOKED = _kind(
    "payment_not_booked",
    title=_("Card payment not booked"),
    says=_("Stripe took %(theirs)s on %(on)s (%(stripe_id)s), and we have no payment for it."),
    next_step=_(
        "Repair books it and sends its receipt. Then check the webhook's deliveries at Stripe."
    ),
    repairable=True,
)
REFUND_NOT_BOOKED = _kind(
    "refund_not_booked",
    title=_("Refund not booked"),
    says=_("Refund %(stripe_id)s comes to %(theirs)s at Stripe, and is not in our books."),
    next_step=_("Repair books it. Then check the webhook's deliveries at Stripe."),
    repairable=True,
)
DISPUTE_NOT_BOOKED = _kind(
    "dispute_not_booked",
    title=_("Dispute not booked"),
    says=_("Dispute %(stripe_id)s comes to %(theirs)s at Stripe, and is not in our books."),
    next_step=_("Repair books it. Answer the dispute at Stripe before its deadline."),
    repairable=True,
)
OUT_OF_DATE = _kind(
    "out_of_date",
    title=_("Refund or dispute out of date"),
    says=_(
        "%(stripe_id)s is “%(their_status)s” at Stripe and comes to %(theirs)s. "
        "We have “%(our_status)s” and %(ours)s."
    ),
    next_step=_("Repair books what has happened since."),
    repairable=True,
)
AMOUNT_DIFFERS = _kind(
    "amount_differs",
    title=_("Amount differs"),
    says=_("%(stripe_id)s comes to %(theirs)s at Stripe, and we booked %(ours)s."),
    next_step=_(
        "Compare the two. Booked money is never rewritten: settle the difference with the "
        "advertiser, then accept this finding."
    ),
)
FEE_DIFFERS = _kind(
    "fee_differs",
    title=_("Stripe's fee differs"),
    says=_("Stripe's fee on %(stripe_id)s is %(theirs)s, and we recorded %(ours)s."),
    next_step=_("Repair records Stripe's figure. Tell whoever keeps the accounts."),
    repairable=True,
)
NOT_AT_STRIPE = _kind(
    "not_at_stripe",
    title=_("Booked, but unknown to Stripe"),
    says=_("We booked %(ours)s as %(stripe_id)s, which Stripe does not have."),
    next_step=_(
        "Check that STRIPE_SECRET_KEY is for the account and mode that took it. "
        "If it was a trial in test mode, accept this finding."
    ),
)
RECEIPT_NOT_SENT = _kind(
    "receipt_not_sent",
    title=_("Receipt not sent"),
    says=_("No receipt has gone to %(advertiser)s for the %(yen)s received on %(on)s."),
    next_step=_(
        "See on the payment's receipt why its mail did not go, and mend that. Repair queues it "
        "again. If the advertiser has it another way, accept this finding."
    ),
    repairable=True,
)
NOT_BILLED = _kind(
    "not_billed",
    title=_("Due and not billed"),
    says=_("Contract %(contract)s has not been billed for %(month)s: %(yen)s before tax."),
    next_step=_("Issue this month's invoices. The preview says what holds an advertiser back."),
)
BILLED_DIFFERENTLY = _kind(
    "billed_differently",
    title=_("Not billed as agreed"),
    says=_(
        "Contract %(contract)s was billed %(billed)s for %(month)s, but its terms now give "
        "%(agreed)s, before tax."
    ),
    next_step=_(
        "If the contract is right, settle the difference here. If it was settled some other way, "
        "accept this finding."
    ),
)
UNALLOCATED = _kind(
    "unallocated",
    title=_("Money not allocated"),
    says=_("%(yen)s of what %(advertiser)s paid on %(on)s is against no invoice."),
    next_step=_("Open the payment, and allocate the remainder or refund it."),
)
OVER_REFUNDED = _kind(
    "over_refunded",
    title=_("More went back than was paid"),
    says=_("Refunds and disputes took %(yen)s more than %(advertiser)s paid on %(on)s."),
    next_step=_("Answer the dispute at Stripe with the refund as evidence, or ask for it back."),
)
DISCARDED = _kind(
    "discarded",
    title=_("Discarded, with money at stake"),
    says=_("The outbox item for %(about)s was discarded, so it was never carried out."),
    next_step=_("Replay the item, or accept this finding and say how the matter was settled."),
)

AGAINST_STRIPE = (
    PAYMENT_NOT_BOOKED,
    REFUND_NOT_BOOKED,
    DISPUTE_NOT_BOOKED,
    OUT_OF_DATE,
    AMOUNT_DIFFERS,
    FEE_DIFFERS,
    NOT_AT_STRIPE,
)
ALL = (
    *AGAINST_STRIPE,
    RECEIPT_NOT_SENT,
    NOT_BILLED,
    BILLED_DIFFERENTLY,
    UNALLOCATED,
    OVER_REFUNDED,
    DISCARDED,
)


def open_findings(observations: Iterable[Observation]) -> None:
    for observation in observations:
        open_finding(SUBJECT, observation)


def discarded_events(items: Sequence[OutboxItem]) -> Iterator[Observation]:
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


def discarded_refunds(items: Sequence[OutboxItem]) -> Iterator[Observation]:
    for item in items:
        refund = Refund.objects.select_related("payment").get(pk=item.key)
        if not refund.stripe_id:
            # The same in every language, or a run in another would reopen an accepted finding.
            about = f"¥{refund.yen:,} ({refund.refunded_on})"
            yield _discarded(item, about, refund.payment.advertiser_id)


def discarded_mails(items: Sequence[OutboxItem]) -> Iterator[Observation]:
    """Except a document that has gone another way, or was withdrawn."""
    for item in items:
        document = Document.objects.get(pk=queueing.document_id(item))
        was_mailed = queueing.mail_items(document).filter(state=OutboxItem.State.SENT).exists()
        if was_mailed or document.is_withdrawn or queueing.own_letters(document).exists():
            continue
        if document.kind == Document.Kind.RECEIPT:
            yield unsent_receipt(Receipt.objects.get(pk=document.pk).payment)
        else:
            yield _discarded(item, document.number, document.advertiser_id)


def unsent_receipt(payment: Payment) -> Observation:
    return about_payment(RECEIPT_NOT_SENT, payment, yen=payment.yen)


def billed_differently(difference: Difference) -> Observation:
    contract, month = difference.agreed.contract, f"{difference.agreed.month:%Y-%m}"
    values = {
        "contract": contract.code,
        "month": month,
        "billed": difference.billed,
        "agreed": difference.agreed.yen,
    }
    key, link = f"{contract.pk}:{month}", record_url(Contract, contract.pk)
    return Observation(BILLED_DIFFERENTLY.name, key, values, contract.payer_id, link)


def unaccepted(found: Iterable[Difference]) -> list[Difference]:
    """Without those that someone has said were settled another way."""
    seen = [(each, billed_differently(each)) for each in found]
    accepted = Finding.objects.filter(
        subject=SUBJECT,
        kind=BILLED_DIFFERENTLY.name,
        key__in=[observation.key for _each, observation in seen],
        state=Finding.State.ACCEPTED,
    )
    known = dict(accepted.values_list("key", "values"))
    return [each for each, observed in seen if known.get(observed.key) != observed.values]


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
    return Observation(DISCARDED.name, key, {"about": about}, advertiser_id, link)
