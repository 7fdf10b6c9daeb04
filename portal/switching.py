"""The one-step changes of status: confirming a hold, and pausing or resuming an advertiser."""

from typing import TypeVar

from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.console.bulk import BulkResult
from portal.models import Advertiser, Placement

M = TypeVar("M", bound=Model)


def confirm_holds(placements: QuerySet[Placement]) -> BulkResult[Placement]:
    held = Q(status=Placement.Status.HELD)
    return _switch(
        placements, held, to=Placement.Status.CONFIRMED, otherwise=_("It is not on hold.")
    )


def pause(advertisers: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
    active = Q(status=Advertiser.Status.ACTIVE)
    return _switch(
        advertisers, active, to=Advertiser.Status.PAUSED, otherwise=_("It is already paused.")
    )


def resume(advertisers: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
    paused = Q(status=Advertiser.Status.PAUSED)
    return _switch(
        advertisers, paused, to=Advertiser.Status.ACTIVE, otherwise=_("It is not paused.")
    )


def _switch(rows: QuerySet[M], able: Q, *, to: str, otherwise: str) -> BulkResult[M]:
    with rebooking():
        result = BulkResult.among(rows.all(), done=set(rows.filter(able)), otherwise=otherwise)
        rows.filter(able).update(status=to)
    return result
