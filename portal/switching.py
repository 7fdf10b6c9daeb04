"""The one-step changes of status: confirming a hold, and pausing or resuming an advertiser."""

from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from portal.booking import rebooking
from portal.models import Advertiser, Placement

M = TypeVar("M", bound=Model)


def confirm_holds(placements: QuerySet[Placement]) -> tuple[int, list[Placement]]:
    """Returns how many were confirmed, and those that were not held."""
    held = Q(status=Placement.Status.HELD)
    return _switch(placements, held, status=Placement.Status.CONFIRMED)


def pause(advertisers: QuerySet[Advertiser]) -> tuple[int, list[Advertiser]]:
    active = Q(status=Advertiser.Status.ACTIVE)
    return _switch(advertisers, active, status=Advertiser.Status.PAUSED)


def resume(advertisers: QuerySet[Advertiser]) -> tuple[int, list[Advertiser]]:
    paused = Q(status=Advertiser.Status.PAUSED)
    return _switch(advertisers, paused, status=Advertiser.Status.ACTIVE)


def _switch(rows: QuerySet[M], able: Q, **values: object) -> tuple[int, list[M]]:
    with rebooking():
        others = list(rows.exclude(able))
        return rows.filter(able).update(**values), others
