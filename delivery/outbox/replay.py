"""What can be done about an item that waits: put it back in the queue, give it up, or stop it."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import groupby

from django.db import transaction
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from delivery.models import Intervention, OutboxItem
from delivery.models.outbox import ItemState
from delivery.outbox.enqueue import wake_workers
from delivery.outbox.handlers import Handler, load_handlers
from portal.console.bulk import BulkResult
from portal.models import User

REPLAYABLE = (ItemState.DEAD, ItemState.FAILED, ItemState.DISCARDED)
DISCARDABLE = (ItemState.DEAD, ItemState.FAILED, ItemState.PENDING)
_CHUNK = 1000


@transaction.atomic
def replay(
    item_ids: Iterable[int], *, by: User | None, states: Collection[ItemState] = REPLAYABLE
) -> BulkResult[OutboxItem]:
    """Queue the items with a fresh schedule. What goes out is the data as it is by then."""
    result = _lock(item_ids, states=states)
    for handler, items in _by_handler(result.done):
        handler.replaying(items)
    OutboxItem.objects.filter(pk__in=[item.pk for item in result.done]).update(
        state=ItemState.PENDING, attempts_used=0, due_at=Now(), finished_at=None
    )
    _log(result.done, action=Intervention.Action.REPLAYED, by=by, reason="")
    wake_workers()
    return result


@transaction.atomic
def discard(item_ids: Iterable[int], *, by: User | None, reason: str) -> BulkResult[OutboxItem]:
    result = _lock(item_ids, states=DISCARDABLE)
    for handler, items in _by_handler(result.done):
        handler.discarding(items, by=by, reason=reason)
    OutboxItem.objects.filter(pk__in=[item.pk for item in result.done]).update(
        state=ItemState.DISCARDED, finished_at=Now()
    )
    _log(result.done, action=Intervention.Action.DISCARDED, by=by, reason=reason.strip())
    return result


def replay_dead(
    *, by: User | None, reason: str | None = None, since: datetime | None = None
) -> Iterator[BulkResult[OutboxItem]]:
    """Replay what is dead now, a chunk at a time. An item that dies again meanwhile stays dead."""
    dead = OutboxItem.objects.dead().order_by("pk")
    if reason is not None:
        dead = dead.filter(reason=reason)
    if since is not None:
        dead = dead.filter(finished_at__gte=since)
    last = 0
    while ids := list(dead.filter(pk__gt=last).values_list("pk", flat=True)[:_CHUNK]):
        yield replay(ids, by=by, states=[ItemState.DEAD])
        last = ids[-1]


def _lock(item_ids: Iterable[int], *, states: Collection[ItemState]) -> BulkResult[OutboxItem]:
    result = BulkResult[OutboxItem]()
    kinds = load_handlers()
    items = OutboxItem.objects.filter(pk__in=list(item_ids)).order_by("pk")
    for item in items.select_for_update(no_key=True):
        if item.kind not in kinds:
            result.skipped.append((item, _("This installation has no handler for its kind.")))
        elif item.state not in states:
            result.skipped.append((item, _why_not(item.state)))
        else:
            result.done.append(item)
    return result


def _why_not(state: str) -> str:
    reasons: dict[str, str] = {
        ItemState.PENDING: _("It is already in the queue."),
        ItemState.FAILED: _("It is already in the queue."),
        ItemState.SENDING: _("A worker is sending it right now."),
        ItemState.SENT: _("It has been sent."),
        ItemState.SUPERSEDED: _("A later revision has been delivered."),
        ItemState.DISCARDED: _("It has been discarded."),
    }
    return reasons[state]


def _by_handler(items: Iterable[OutboxItem]) -> Iterator[tuple[Handler, list[OutboxItem]]]:
    handlers = load_handlers()
    for kind, group in groupby(sorted(items, key=lambda i: i.kind), key=lambda i: i.kind):
        yield handlers[kind], list(group)


def _log(
    items: Iterable[OutboxItem], *, action: Intervention.Action, by: User | None, reason: str
) -> None:
    Intervention.objects.bulk_create(
        Intervention(item=item, action=action, made_by=by, reason=reason) for item in items
    )
