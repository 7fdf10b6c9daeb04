"""Items that fall due later, and then have a placement sent again as it stands by then.

An ad on the platform has no period, so these start and end it. They also repeat a request that an
unanswered one may have undone.
"""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, TextField
from django.db.models.functions import Cast, Now
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from delivery.models import Confirmation, OutboxItem, PlatformAd
from delivery.outbox import outcomes
from delivery.outbox.enqueue import enqueue
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.leases import supersede
from delivery.protocol import start_of
from delivery.publishing.payload import Payload
from delivery.publishing.revisions import republish
from portal.db.locks import selling
from portal.models import Placement

MIDNIGHT, FOLLOW_UP = "ad_midnight", "ad_follow_up"
# A takedown is repeated for this long, in case the platform goes back to a backup.
TAKEDOWNS_REPEATED_FOR = timedelta(days=90)
_REPEATED_AFTER = timedelta(hours=12)


def set_midnight(placement_id: str, payload: Payload, *, today: date) -> None:
    """For the next midnight at which the placement starts or ends, in place of any other."""
    first, last = payload.starts_on, payload.ends_on
    if first and first > today:
        _set(MIDNIGHT, placement_id, start_of(first), day=first.isoformat())
    elif last and last >= today:
        day = last + timedelta(days=1)
        _set(MIDNIGHT, placement_id, start_of(day), day=day.isoformat(), takes_down=True)
    else:
        _clear(MIDNIGHT, placement_id)


def has_begun(placement_id: str, payload: Payload, *, today: date) -> bool:
    """Or had, before its first day was put off."""
    starts = OutboxItem.objects.filter(
        kind=MIDNIGHT, key=placement_id, payload__day__lte=today.isoformat()
    )
    return (payload.starts_on or today) <= today or starts.exists()


def set_follow_up(placement_id: str, at: datetime) -> None:
    _set(FOLLOW_UP, placement_id, at, takes_down=True)


@transaction.atomic
def _set(kind: str, key: str, at: datetime, **payload: object) -> None:
    """Only the holder of the placement's turn calls this, so no two count at once."""
    timers = OutboxItem.objects.filter(kind=kind, key=key)
    payload["at"] = at.isoformat()
    if not timers.filter(state=OutboxItem.State.PENDING, payload=payload).exists():
        _clear(kind, key)
        last = timers.aggregate(last=Max("revision"))["last"] or 0
        enqueue(kind=kind, key=key, revision=last + 1, payload=payload, due_at=at)


def _clear(kind: str, key: str) -> None:
    supersede(kind=kind, keys=[key], up_to="revision")


class TimerHandler(Handler):
    """A destination of its own, so that an ad is known to be over while the platform is down."""

    destination = "timers"
    destination_label = _("Keiji's timers")
    batch_size = 500

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        # Even after a move to another receiver, which has never had an ad that was kept back.
        # What is sent goes by this host's date, and its clock may be behind the database's.
        today = timezone.localdate().isoformat()
        due = [item for item in items if item.payload.get("day", today) <= today]
        for urgent in (True, False):
            some = (item for item in due if item.payload.get("takes_down", False) is urgent)
            republish(dict.fromkeys(map(_placement_of, some), 0), urgent=urgent)
        queued = outcomes.sent(detail=gettext("The placement is queued as it stands now."))
        for item in items:
            wait = datetime.fromisoformat(item.payload["at"]) - timezone.now()
            early = outcomes.postpone("", "", wait=max(wait.total_seconds(), 1))
            yield item, queued if item in due else early

    def probe(self) -> None:
        """It needs nothing but the database."""

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        placements = Placement.objects.in_bulk(set(map(_placement_of, items)))
        found = ((item, placements.get(_placement_of(item))) for item in items)
        return {item.pk: Subject(placement) for item, placement in found if placement}


class MidnightHandler(TimerHandler):
    kind = MIDNIGHT
    label = _("Start or end of an ad")


class FollowUpHandler(TimerHandler):
    kind = FOLLOW_UP
    label = _("Ad sent again after no answer")


def _placement_of(item: OutboxItem) -> UUID:
    return UUID(item.key)


def send_everything_again(*, today: date) -> int:
    """With no ledger, only this mends what was lost or edited there. Returns how many.

    What is not confirmed is on its way already, or waits for a person.
    """
    lately_up = PlatformAd.objects.filter(
        pk=OuterRef("pk"), put_up_on__gte=today - TAKEDOWNS_REPEATED_FOR
    )
    running = Placement.objects.on_air().filter(starts_on__lte=today).exclude(ends_on__lt=today)
    # One that has had no turn was confirmed by another receiver. A timer may have been discarded.
    timed = OutboxItem.objects.unfinished().filter(
        kind=MIDNIGHT, key=Cast(OuterRef("pk"), TextField())
    )
    untimed = Placement.objects.on_air().filter(
        ~Q(pk__in=PlatformAd.objects.values("pk"))
        | (Q(starts_on__gt=today) | Q(ends_on__gte=today)) & ~Exists(timed)
    )
    at_rest = Confirmation.objects.filter(revision__gte=F("placement__publication__revision"))
    wanted = at_rest.filter(
        Q(confirmed_at__lt=Now() - _REPEATED_AFTER) & (Q(pk__in=running) | Exists(lately_up))
        | Q(pk__in=untimed)
    )
    with selling():
        ids = list(wanted.values_list("pk", flat=True))
        republish(dict.fromkeys(ids, 0))
    return len(ids)
