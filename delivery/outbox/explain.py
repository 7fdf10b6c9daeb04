"""What the console says about outbox items, in their handlers' words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Count, Max, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Destination, OutboxItem
from delivery.models.outbox import CLAIMABLE, ItemState
from delivery.outbox import destinations
from delivery.outbox.causes import Cause, general_cause
from delivery.outbox.handlers import Handler, Subject, load_handlers
from portal.console.display import NOTHING, link_to, relative_time


class Kinds:
    """The handlers' words. An item may outlive its handler, and must still be shown."""

    def __init__(self) -> None:
        self.handlers = load_handlers()

    def label(self, kind: str) -> str:
        return str(self.handlers[kind].label) if kind in self.handlers else kind

    def cause(self, kind: str, reason: str) -> Cause:
        return self.handlers[kind].cause(reason) if kind in self.handlers else general_cause(reason)

    def sent_to(self, destination: Destination) -> list[Handler]:
        return [each for each in self.handlers.values() if each.destination == destination.name]

    def destination_label(self, destination: Destination) -> str:
        labels = (str(handler.destination_label) for handler in self.sent_to(destination))
        return next(labels, destination.name)

    def destination_cause(self, destination: Destination) -> Cause:
        causes = (handler.cause(destination.reason) for handler in self.sent_to(destination))
        return next(causes, general_cause(destination.reason))


@dataclass(frozen=True)
class Explained:
    item: OutboxItem
    kinds: Kinds
    subject: Subject | None
    paused: Mapping[str, Destination]

    @property
    def kind(self) -> str:
        return self.kinds.label(self.item.kind)

    @property
    def about(self) -> str:
        return link_to(self.subject.record) if self.subject else self.item.key

    @cached_property
    def holder(self) -> Destination | None:
        """The paused destination that it waits for."""
        handler = self.kinds.handlers.get(self.item.kind)
        waits = self.item.state in CLAIMABLE
        return self.paused.get(handler.destination) if handler and waits else None

    @cached_property
    def cause(self) -> Cause | None:
        """What holds it up now. A delivery, a replay or the end of an outage makes that history."""
        if self.holder:
            return self.kinds.destination_cause(self.holder)
        if not self.item.reason or self.item.state in {ItemState.SENT, ItemState.SUPERSEDED}:
            return None
        if self.item.state == ItemState.PENDING and self.item.due_at <= timezone.now():
            return None
        return self.kinds.cause(self.item.kind, self.item.reason)

    @property
    def reason(self) -> str:
        return (self.holder or self.item).reason

    @property
    def detail(self) -> str:
        return (self.holder or self.item).detail

    @property
    def next_step(self) -> str:
        if self.cause is None:
            return ""
        waits = self.item.state in CLAIMABLE
        return str(self.cause.step_while_waiting if waits else self.cause.next_step)

    @property
    def next_try(self) -> str:
        """When, or else what it waits for: a time that will not be kept is never shown."""
        if self.item.state not in CLAIMABLE:
            return NOTHING
        handler = self.kinds.handlers.get(self.item.kind)
        if handler is None:
            return _("Never: this installation has no handler for its kind")
        if setting := handler.missing_setting():
            return _("Once %(setting)s is set") % {"setting": setting}
        if self.holder:
            return link_to(self.holder, _("Once its destination is back"))
        return relative_time(self.item.due_at)


def explain(items: Iterable[OutboxItem]) -> list[Explained]:
    items = list(items)
    kinds = Kinds()
    by_kind = defaultdict(list)
    for item in items:
        by_kind[item.kind].append(item)
    subjects: dict[int, Subject] = {}
    for kind in by_kind.keys() & kinds.handlers.keys():
        subjects |= kinds.handlers[kind].subjects(by_kind[kind])
    paused = destinations.paused().in_bulk()
    return [Explained(item, kinds, subjects.get(item.pk), paused) for item in items]


@dataclass(frozen=True)
class CauseGroup:
    kind: str
    cause: Cause
    count: int
    latest_at: datetime | None
    url: str


def group_by_cause(dead: QuerySet[OutboxItem]) -> list[CauseGroup]:
    """The commonest cause first."""
    kinds = Kinds()
    groups = (
        dead.values_list("kind", "reason")
        .annotate(count=Count("*"), latest_at=Max("finished_at"))
        .order_by("-count", "kind", "reason")
    )
    return [
        CauseGroup(
            kind=kinds.label(kind),
            cause=kinds.cause(kind, reason),
            count=count,
            latest_at=latest_at,
            url=outbox_url(state=ItemState.DEAD, kind=kind, cause=reason),
        )
        for kind, reason, count, latest_at in groups
    ]


def outbox_url(**filters: str) -> str:
    return reverse("admin:delivery_outboxitem_changelist", query=filters)
