"""A dated fee takes effect with no write, so no trigger tells the receiver of it."""

from datetime import date, datetime, time

from django.db.models import F, Max, Q
from django.utils import timezone

from portal.db.locks import selling
from portal.models import Contract


def publish_fees_in_force(*, today: date) -> int:
    """Give a new version to each contract whose fee has changed since its last. Returns how many.

    A version is the clock in microseconds, so it tells whether the fee's day had come.
    """
    changes = Q(fees__starts_on__gt=F("starts_on"), fees__starts_on__lte=today)
    contracts = (
        Contract.objects.filter(changes, status=Contract.Status.ACTIVE)
        .values_list("pk", "version")
        .annotate(changed_on=Max("fees__starts_on"))
    )
    with selling():
        stale = [pk for pk, version, changed_on in contracts if version < _version_at(changed_on)]
        return Contract.objects.filter(pk__in=stale).update(version=F("version") + 1)


def _version_at(day: date) -> int:
    return int(timezone.make_aware(datetime.combine(day, time.min)).timestamp()) * 1_000_000
