"""Billing's daily steps and status checks."""

from collections import Counter
from datetime import date, timedelta

from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.ledger import statements
from billing.ledger.unsettled import payments_with_remainder
from billing.mail.reminding import due_reminders, send_reminders
from billing.models import (
    Dispute,
    Refund,
)
from billing.models.disputes import DECIDED, UNDER_REVIEW
from billing.stripe.mode import card_is_on
from billing.stripe.undelivered import UNDELIVERED
from delivery.operations.checks import Concern, Reading, noted_trouble, status_check
from delivery.operations.daily import Day, Done
from delivery.operations.daily_steps import reconcile_subject
from delivery.operations.runbook import ADVICE
from portal.console.display import Tone, list_url

NEEDS_RESPONSE = ("needs_response", "warning_needs_response", "appeal_needs_response")
FAILED_REFUND_SHOWN_FOR = timedelta(days=60)


def reconcile_payments(day: Day) -> Done:
    return reconcile_subject("payments", day)


def reconcile_plays(day: Day) -> Done:
    return reconcile_subject("plays", day)


def remind(day: Day) -> Done:
    count = send_reminders(today=day.today)
    said = [_("Reminders queued: %(count)d.") % {"count": count}]
    held = Counter(each.hold for each in due_reminders(today=day.today) if each.hold)
    for hold, number in held.items():
        why = _("Reminders held, because %(reason)s") % {"reason": hold.label}
        said.append(f"{why}: {number}")
    return Done(count, " ".join(said))


@status_check("billing.view_payment")
def refused_checkouts() -> Reading:
    return noted_trouble("refused_checkouts") if card_is_on() else Reading(0)


@status_check("billing.view_payment")
def undelivered_stripe_events() -> Reading:
    return noted_trouble(UNDELIVERED)


@status_check("billing.view_dispute")
def unanswered_disputes() -> Reading:
    cause = ADVICE["unanswered_disputes"]
    statuses = list(disputes_to_answer().values_list("status", flat=True))
    url = list_url("billing_dispute", status__in=",".join(sorted({*NEEDS_RESPONSE, *statuses})))
    return Reading.of([Concern(cause=cause, count=len(statuses), url=url)])


@status_check("billing.view_refund")
def failed_refunds() -> Reading:
    cause = ADVICE["failed_refunds"]
    url = list_url("billing_refund", status__exact="failed")
    count = refunds_to_make_up(today=timezone.localdate()).count()
    return Reading.of([Concern(cause=cause, count=count, url=url)])


@status_check("billing.view_refund")
def unfunded_refunds() -> Reading:
    cause = ADVICE["unfunded_refunds"]
    url = list_url("billing_refund", lacks_funds__exact=1)
    return Reading.of(
        [Concern(cause=cause, count=Refund.objects.filter(lacks_funds=True).count(), url=url)]
    )


@status_check("billing.view_payment", alerts=False)
def unallocated_payments() -> Reading:
    cause = ADVICE["unallocated_payments"]
    url = list_url("billing_payment", remainder="yes")
    count = payments_with_remainder().count()
    return Reading.of([Concern(cause=cause, count=count, url=url, tone=Tone.WARNING)])


@status_check("billing.view_invoice", "billing.view_payment", alerts=False)
def overdue_invoices() -> Reading:
    cause = ADVICE["overdue_invoices"]
    url = list_url("billing_account", standing="overdue")
    count = statements.overdue_invoices(today=timezone.localdate()).count()
    return Reading.of([Concern(cause=cause, count=count, url=url, tone=Tone.WARNING)])


def disputes_to_answer() -> QuerySet[Dispute]:
    return Dispute.objects.exclude(status__in=(*UNDER_REVIEW, *DECIDED))


def refunds_to_make_up(*, today: date) -> QuerySet[Refund]:
    """Recent refunds that Stripe took and could not deliver, and that no later ones made up for."""
    later = Refund.objects.filter(
        payment=OuterRef("payment"), created_at__gt=OuterRef("created_at")
    ).exclude(status=Refund.Status.FAILED, stripe_id="")
    making_up = later.values("payment").annotate(total=Sum("yen"))
    return Refund.objects.exclude(stripe_id="").filter(
        ~Exists(making_up.filter(total__gte=OuterRef("yen"))),
        status=Refund.Status.FAILED,
        refunded_on__gte=today - FAILED_REFUND_SHOWN_FOR,
    )
