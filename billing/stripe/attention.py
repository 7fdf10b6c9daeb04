"""Card matters that were posted without fault, and still need a person."""

from datetime import date, timedelta

from django.db.models import Exists, OuterRef, QuerySet, Sum

from billing.models import Dispute, Refund

NEEDS_RESPONSE = ("needs_response", "warning_needs_response")
FAILED_REFUND_SHOWN_FOR = timedelta(days=60)


def unanswered_disputes() -> QuerySet[Dispute]:
    return Dispute.objects.filter(status__in=NEEDS_RESPONSE)


def failed_refunds(*, today: date) -> QuerySet[Refund]:
    """Recent refunds that Stripe took and could not deliver, and that no later ones made up for."""
    later = Refund.objects.filter(
        payment=OuterRef("payment"), created_at__gt=OuterRef("created_at")
    )
    making_up = later.values("payment").annotate(total=Sum("yen"))
    return Refund.objects.exclude(stripe_id="").filter(
        ~Exists(making_up.filter(total__gte=OuterRef("yen"))),
        status=Refund.Status.FAILED,
        refunded_on__gte=today - FAILED_REFUND_SHOWN_FOR,
    )
