"""What the portal's pages show of delivery. Their templates check the permissions."""

from django import template
from django.conf import settings

from delivery.models import OutboxItem
from delivery.models.publications import AD
from delivery.outbox import explain
from delivery.publishing.status import PlacementStatus
from portal.models import Placement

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
def is_demo() -> bool:
    return settings.DEMO
