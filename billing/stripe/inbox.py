"""Keeps each event once, with the outbox item that will post it."""

from django.db import IntegrityError, transaction

from billing.models import Payment, StripeEvent
from billing.models.stripe import EVENT_STORED_ONCE
from billing.stripe import objects
from billing.stripe.causes import AWAITING_PAYMENT
from delivery.models import OutboxItem
from delivery.outbox.enqueue import enqueue, make_due
from portal.db_errors import Kind, classify

EVENT_KIND = "stripe_event"


def store_event(body: bytes) -> bool:
    """False if the event was stored before. Every other failure to store it is raised."""
    event = objects.Event.model_validate_json(body)
    # Repeats are routine, and would each be logged as an error if left to the constraint.
    if StripeEvent.objects.filter(stripe_id=event.id).exists():
        return False
    try:
        with transaction.atomic():
            StripeEvent.objects.create(
                stripe_id=event.id,
                type=event.type,
                livemode=event.livemode,
                object_id=event.data.object.searchable("id"),
                payment_intent=event.data.object.searchable("payment_intent"),
                occurred_at=event.created,
                body=body.decode(),
            )
            enqueue(kind=EVENT_KIND, key=event.id)
    except IntegrityError as error:
        problem = classify(error)
        if (problem.kind, problem.constraint) != (Kind.DUPLICATE, EVENT_STORED_ONCE):
            raise
        return False
    return True


def wake_early_events() -> None:
    """In the caller's transaction, make due the events whose payment has now been posted."""
    postable = StripeEvent.objects.filter(
        payment_intent__in=Payment.objects.exclude(payment_intent="").values("payment_intent")
    )
    waiting = OutboxItem.objects.filter(
        kind=EVENT_KIND,
        state=OutboxItem.State.PENDING,
        reason=AWAITING_PAYMENT,
        key__in=postable.values("stripe_id"),
    )
    make_due(waiting)
