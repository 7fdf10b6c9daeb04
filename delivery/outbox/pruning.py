"""Deletes old attempts. Items are never deleted: their keys are what prevents a repeat."""

from datetime import datetime, timedelta

from delivery.models import Attempt
from delivery.models.outbox import ItemState
from delivery.publishing.results import WRONG_AD_COUNT

KEPT_FOR = timedelta(days=90)
_CHUNK = 5000


def prune_attempts(*, now: datetime) -> int:
    """Returns how many went. Each chunk is its own commit."""
    # A discarded item can be replayed, and a refund's idempotency key is made from its attempts.
    # A miscount is why a later "duplicate" for that placement is not believed.
    old = Attempt.objects.filter(
        item__state__in=[ItemState.SENT, ItemState.SUPERSEDED], item__finished_at__lt=now - KEPT_FOR
    ).exclude(reason=WRONG_AD_COUNT)
    pruned = last = 0
    while ids := list(old.filter(pk__gt=last).values_list("pk", flat=True)[:_CHUNK]):
        pruned += Attempt.objects.filter(pk__in=ids).delete()[0]
        last = ids[-1]
    return pruned
