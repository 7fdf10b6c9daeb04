"""The demo's past month: the receiver is really damaged, and really reconciled, day by day.

Only the runs' dates are made up.
"""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from delivery.outbox.worker import Worker
from delivery.receiver.models import Ad
from delivery.reconciliation.chart import DAYS
from delivery.reconciliation.runs import reconcile
from portal.models import Placement

_REPAIRED_DAYS_AGO = 17


def stage_month_of_runs(placements: Sequence[Placement]) -> None:
    """Up to yesterday: one drift that was repaired, and one that is still open."""
    damage = {20: _lose_ads, 19: _lose_an_ad, 5: _shorten_an_ad, 2: _lose_an_ad}
    victims = dict(zip(damage, placements[1:], strict=False))
    now = timezone.now()
    deliver()
    for days_ago in range(DAYS - 1, 0, -1):
        if days_ago in victims:
            damage[days_ago](victims[days_ago])
        repair = days_ago == _REPAIRED_DAYS_AGO
        reconcile("ads", repair=repair, at=now - timedelta(days=days_ago))
        if repair:
            deliver()


def deliver() -> None:
    with Worker() as worker:
        worker.drain()


def _lose_ads(placement: Placement) -> None:
    Ad.objects.filter(portal_placement=placement.pk).delete()


def _lose_an_ad(placement: Placement) -> None:
    _first_ad(placement).delete()


def _shorten_an_ad(placement: Placement) -> None:
    ad = _first_ad(placement)
    ad.duration_sec -= 2
    ad.save()


def _first_ad(placement: Placement) -> Ad:
    return Ad.objects.filter(portal_placement=placement.pk).earliest("school__code")
