"""What the portal's pages show of delivery. Their templates check the permissions."""

from datetime import datetime

from django import template
from django.conf import settings
from django.db.models import Min

from delivery.admin import explain
from delivery.admin.placement_status import PlacementStatus
from delivery.models import Destination, OutboxItem
from delivery.models.publications import AD
from delivery.outbox import destinations
from portal.models import Booking, Placement

ITEMS_SHOWN = 20

register = template.Library()
register.simple_tag(explain.outbox_url)
register.filter("explained", explain.explain)


@register.simple_tag
def placement_status(placement: Placement) -> PlacementStatus:
    return PlacementStatus.of(placement)


@register.simple_tag
def unfinished_items(placement: Placement) -> list[explain.Explained]:
    items = OutboxItem.objects.unfinished().filter(kind=AD, key=str(placement.pk))
    return explain.explain(items.order_by("-revision")[:ITEMS_SHOWN])


@register.simple_tag
def dead_by_cause() -> list[explain.CauseGroup]:
    return explain.group_by_cause(OutboxItem.objects.dead())


@register.simple_tag
def paused_destinations() -> list[tuple[Destination, str]]:
    kinds = explain.Kinds()
    return [(each, kinds.destination_label(each)) for each in destinations.paused()]


@register.simple_tag
def waiting_for_settings() -> list[tuple[str, str, int, str]]:
    """For each kind of item that waits for a setting: its label, the setting, a count, a link."""
    return [
        (str(handler.label), setting, count, explain.outbox_url(kind=kind, state="pending"))
        for kind, handler in explain.Kinds().handlers.items()
        if (setting := handler.missing_setting())
        and (count := OutboxItem.objects.in_flight().filter(kind=kind).count())
    ]


@register.simple_tag
def is_demo() -> bool:
    return settings.DEMO


@register.simple_tag
def waiting_bookings() -> int:
    return Booking.objects.waiting().count()


@register.simple_tag
def oldest_due() -> datetime | None:
    oldest: datetime | None = OutboxItem.objects.due().aggregate(at=Min("due_at"))["at"]
    return oldest
