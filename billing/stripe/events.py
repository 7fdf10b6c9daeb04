"""The outbox's handler for stored events."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import ValidationError

from billing import findings
from billing.models import Payment, StripeEvent
from billing.models.payments import MONEY_HAS_LEFT
from billing.models.stripe import EventResult, SessionStatus
from billing.stripe import causes, objects, posting, sdk
from billing.stripe.inbox import EVENT_KIND, wake_early_events
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import Cause
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import RequestFailedError
from delivery.outbox.replay import replay
from portal.db.locks import bookkeeping
from portal.models import User

PAYING = ("checkout.session.completed", "checkout.session.async_payment_succeeded")
CLOSING = ("checkout.session.async_payment_failed", "checkout.session.expired")
REFUNDING = ("refund.created", "refund.updated", "refund.failed", "charge.refund.updated")

# A day longer than Stripe goes on retrying the payment's own event.
LONGEST_WAIT_FOR_PAYMENT = timedelta(days=4)
SHORTEST_LOOK_AGAIN = timedelta(minutes=1)


class EventHandler(Handler):
    """Has a destination of its own, so that posting goes on while Stripe's API is down."""

    kind = EVENT_KIND
    label = gettext_lazy("Stripe event")
    destination = "books"
    destination_label = gettext_lazy("Our books")

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            event = StripeEvent.objects.get(stripe_id=item.key)
            yield item, _outcome_of(event, now=timezone.now())

    def probe(self) -> None:
        """The books are in the outbox's own database, so they are up whenever it is."""

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        found = StripeEvent.objects.filter(stripe_id__in=[item.key for item in items])
        events = {event.stripe_id: event for event in found.defer("body")}
        return {item.pk: Subject(events[item.key]) for item in items if item.key in events}

    def missing_setting(self) -> str | None:
        """The key says whether live or test events are the real ones."""
        return None if settings.STRIPE_SECRET_KEY else "STRIPE_SECRET_KEY"

    def causes(self) -> dict[str, Cause]:
        return causes.STRIPE_CAUSES

    def discarding(self, items: Sequence[OutboxItem], *, by: User | None, reason: str) -> None:
        findings.open_findings(findings.discarded_events(items))

    def recorded(self, settled: Sequence[Settled]) -> None:
        """Another worker may have posted the payment while this one was finding it missing."""
        if any(outcome.reason == causes.AWAITING_PAYMENT for _item, outcome in settled):
            wake_early_events()


def accept_amount(event: StripeEvent, *, by: User) -> bool:
    """Post a payment that was held for its amount, as Stripe reports it. False if none is held."""
    held = OutboxItem.objects.dead().filter(
        kind=EVENT_KIND, key=event.stripe_id, reason=causes.WRONG_AMOUNT
    )
    with bookkeeping():
        if event.type not in PAYING or not (item := held.first()):
            return False
        session = objects.Session.model_validate(_subject_of(event))
        posting.post_session(session, paid_on=timezone.localdate(event.occurred_at), accepted_by=by)
        replay([item.pk], by=by)
    return True


def _outcome_of(event: StripeEvent, *, now: datetime) -> outcomes.Outcome:
    try:
        result = _apply(event)
    except posting.NotOursError:
        result = EventResult.NOT_OURS
    except posting.PaymentNotPostedError:
        if not _is_anothers(event.payment_intent):
            return _wait_for_payment(event, now=now)
        result = EventResult.NOT_OURS
    except posting.CannotPostError as error:
        return outcomes.dead(error.reason, error.detail)
    except RequestFailedError as failure:
        if not failure.throttled:
            raise
        # Raised, it would pause the booking of every event, though few of them ask Stripe anything.
        return outcomes.postpone(failure.reason, failure.detail, wait=SHORTEST_LOOK_AGAIN.seconds)
    except ValidationError as error:
        return outcomes.dead(causes.UNREADABLE_EVENT, objects.faults_in(error))
    StripeEvent.objects.filter(pk=event.pk).update(result=result)
    return outcomes.sent(detail=str(result.label))


def _is_anothers(payment_intent: str) -> bool:
    """Whether something else on the account took this payment. False while that is not known."""
    paid = StripeEvent.objects.filter(payment_intent=payment_intent, type__in=PAYING)
    if results := set(paid.values_list("result", flat=True)):
        return EventResult.NOT_OURS in results
    try:
        if not (sessions := sdk.list_sessions(payment_intent)):
            # A payment that Stripe does not know either is a puzzle for a person.
            return bool(sdk.list_charges(payment_intent))
        posting.invoice_of(sessions[0])
    except posting.NotOursError:
        return True
    except RequestFailedError:  # The item waits, and asks again.
        return False
    return False


def _apply(event: StripeEvent) -> EventResult:
    is_dispute = event.type.startswith("charge.dispute.")
    if not is_dispute and event.type not in {*PAYING, *CLOSING, *REFUNDING, "charge.refunded"}:
        return EventResult.UNUSED
    posting.require_our_mode(livemode=event.livemode)
    subject = _subject_of(event)
    if event.type in PAYING:
        paid_on = timezone.localdate(event.occurred_at)
        posting.post_session(objects.Session.model_validate(subject), paid_on=paid_on)
    elif event.type in CLOSING:
        posting.note_session(objects.Session.model_validate(subject), SessionStatus.CLOSED)
    elif event.type in REFUNDING:
        posting.post_refund(objects.Refund.model_validate(subject))
    elif is_dispute:
        posting.post_dispute(objects.Dispute.model_validate(subject), as_of=event.occurred_at)
    else:
        _catch_up_on_refunds(objects.Charge.model_validate(subject))
    return EventResult.APPLIED


def _subject_of(event: StripeEvent) -> dict[str, Any]:
    return objects.Event.model_validate_json(event.body).data.object.model_dump()


def _catch_up_on_refunds(charge: objects.Charge) -> None:
    """A charge gives only a running total. Stripe is asked for the refunds if we lack any."""
    payment = posting.payment_named(charge.payment_intent)
    if _refunded(payment) >= charge.amount_refunded:
        return
    refunds = sdk.list_refunds(payment.payment_intent)
    for refund in refunds:
        posting.post_refund(refund)
    if (listed := sum(refund.amount for refund in refunds)) < charge.amount_refunded:
        detail = _("The charge has ¥%(total)d refunded, and its refunds add up to ¥%(listed)d.")
        words = {"total": charge.amount_refunded, "listed": listed}
        raise RequestFailedError(causes.REFUNDS_MISSING, detail % words)


def _refunded(payment: Payment) -> int:
    left = payment.refunds.filter(status__in=MONEY_HAS_LEFT)
    return int(left.aggregate(total=Sum("yen", default=0))["total"])


def _wait_for_payment(event: StripeEvent, *, now: datetime) -> outcomes.Outcome:
    """Posting the payment wakes the item. Looking again, ever more rarely, is the backstop."""
    detail = _("Payment %(id)s has not been booked.") % {"id": event.payment_intent}
    waited = now - event.received_at
    if waited >= LONGEST_WAIT_FOR_PAYMENT:
        return outcomes.dead(causes.UNKNOWN_PAYMENT, detail)
    wait = max(SHORTEST_LOOK_AGAIN, min(waited, LONGEST_WAIT_FOR_PAYMENT - waited))
    return outcomes.postpone(causes.AWAITING_PAYMENT, detail, wait=wait.total_seconds())
