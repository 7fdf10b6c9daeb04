"""What is unfinished in our own books. None of it needs Stripe."""

from collections.abc import Iterator
from datetime import date, timedelta

from django.db.models import Exists, OuterRef
from django.db.models.functions import Now
from django.utils import timezone

from billing import findings
from billing.invoicing.calendar import add_months
from billing.invoicing.charged import differences
from billing.invoicing.schedule import due_months, schedules
from billing.ledger.unsettled import payments_with_remainder
from billing.mail import queueing
from billing.models import Letter, Payment, Receipt
from billing.stripe.inbox import EVENT_KIND
from billing.stripe.refunds import REFUND_KIND
from delivery.models import OutboxItem
from delivery.reconciliation.base import Observation
from portal.console.display import record_url
from portal.models import Contract
from portal.models.contracts import BillingTiming

# A receipt that has been in the queue for longer is not on its way, whatever holds it.
TIME_TO_MAIL = timedelta(days=1)
# Longer than Golden Week.
TIME_TO_POST = timedelta(days=14)
# From the first of a month. An office is back from Golden Week or the New Year by then.
TIME_TO_BILL = timedelta(days=10)


def unsent_receipts() -> tuple[list[Observation], set[str]]:
    """And the keys of those that are on their way, which are not judged yet."""
    sent = Exists(queueing.mails_of_outer_document().filter(state=OutboxItem.State.SENT))
    mails = queueing.mails_of_outer_document().in_flight()
    recent = Exists(mails.filter(created_at__gt=Now() - TIME_TO_MAIL))
    letters = Letter.objects.filter(document=OuterRef("pk"))
    posted = Exists(letters.filter(status=Letter.Status.POSTED))
    since = timezone.now() - TIME_TO_POST
    to_post = Exists(letters.filter(status=Letter.Status.WAITING, created_at__gt=since))
    receipts = Receipt.objects.filter(payment=OuterRef("pk"))
    payments = Payment.objects.filter(
        ~Exists(receipts.filter(sent | posted)), needs_receipt=True, withdrawal=None
    ).annotate(on_its_way=Exists(receipts.filter(recent | to_post)))
    unsent, on_their_way = [], set()
    for payment in payments.select_related("advertiser").iterator():
        if payment.on_its_way:
            on_their_way.add(str(payment.pk))
        else:
            unsent.append(findings.unsent_receipt(payment))
    return unsent, on_their_way


def unbilled_months(today: date) -> Iterator[Observation]:
    """A month in advance is billed as it begins, and one in arrears once it is over."""
    month = (today - TIME_TO_BILL).replace(day=1)
    runs = {BillingTiming.ADVANCE: month, BillingTiming.ARREARS: add_months(month, -1)}
    for timing, run in runs.items():
        for due in due_months(run, contracts=Contract.objects.filter(billing_timing=timing)):
            contract, name = due.contract, f"{due.month:%Y-%m}"
            yield Observation(
                findings.NOT_BILLED.name,
                f"{contract.pk}:{name}",
                {"contract": contract.code, "month": name, "yen": due.yen},
                contract.payer_id,
                record_url(Contract, contract.pk),
            )


def months_billed_differently() -> Iterator[Observation]:
    found = differences(schedules(Contract.objects.all(), drafts=True))
    return map(findings.billed_differently, found)


def remainders() -> Iterator[Observation]:
    for payment in payments_with_remainder().select_related("advertiser").iterator():
        kind = findings.UNALLOCATED if payment.unallocated > 0 else findings.OVER_REFUNDED
        yield findings.about_payment(kind, payment, yen=abs(payment.unallocated))


def discarded_items() -> Iterator[Observation]:
    given_up = OutboxItem.objects.filter(state=OutboxItem.State.DISCARDED)
    yield from findings.discarded_events(list(given_up.filter(kind=EVENT_KIND)))
    yield from findings.discarded_refunds(list(given_up.filter(kind=REFUND_KIND)))
    mails = findings.discarded_mails(list(given_up.filter(kind=queueing.DOCUMENT_MAIL)))
    # Receipts are judged by `unsent_receipts`, which knows when another mail is on its way.
    yield from (each for each in mails if each.kind == findings.DISCARDED.name)
