"""Pausing a destination that is down, and resuming it."""

import logging
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Now

from delivery.models import Destination
from delivery.outbox.enqueue import wake_workers
from delivery.outbox.leases import MAX_DETAIL_LENGTH, MAX_REASON_LENGTH
from delivery.outbox.outcomes import RequestFailedError, probe_wait_after
from portal.db.queries import storable_text

logger = logging.getLogger(__name__)


def paused() -> QuerySet[Destination]:
    return Destination.objects.filter(paused_at__isnull=False)


def is_running(name: str) -> bool:
    """Known and not paused. Asked before every claim, where the ORM would add a millisecond."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT paused_at IS NULL FROM delivery_destination WHERE name = %s", [name])
        return (True,) in cursor.fetchall()


@transaction.atomic
def pause(name: str, failure: RequestFailedError) -> None:
    destination = Destination.objects.select_for_update().get(name=name)
    failures = destination.failures + 1
    wait = probe_wait_after(failures) if failure.retry_after is None else failure.retry_after
    detail = storable_text(failure.detail, limit=MAX_DETAIL_LENGTH)
    Destination.objects.filter(name=name).update(
        paused_at=Coalesce("paused_at", Now()),
        probe_at=Now() + timedelta(seconds=wait),
        failures=failures,
        throttled=failure.throttled,
        reason=storable_text(failure.reason, limit=MAX_REASON_LENGTH),
        detail=detail,
    )
    logger.warning("%s is paused for %.0f seconds: %s", name, wait, detail)


@transaction.atomic
def resume(name: str, *, paused_until: datetime | None = None) -> None:
    """A pause that another worker has made since the probe began stays in force."""
    probed = Q(probe_at__lte=Now()) | Q(probe_at=paused_until)
    paused().filter(probed, name=name).update(
        paused_at=None, probe_at=None, throttled=False, reason="", detail=""
    )
    wake_workers()


def note_success(name: str) -> None:
    """Only real work ends the backing off: a throttling server may well answer probes."""
    Destination.objects.filter(name=name, paused_at=None, failures__gt=0).update(failures=0)


@transaction.atomic
def probe_now(name: str) -> bool:
    """Have a paused destination probed without waiting. False if it is not paused."""
    wake_workers()
    return bool(paused().filter(name=name).update(probe_at=Now()))
