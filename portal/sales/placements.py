"""Whether and where a placement runs: its hold, its advertiser's pause, and schools left out."""

from datetime import date
from typing import NamedTuple, TypeVar

from django.db import connection
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.console.bulk import BulkResult
from portal.models import Advertiser, Placement, School, Veto
from portal.models.booking_rule import pairs_sql
from portal.models.placements import WithdrawalReason

M = TypeVar("M", bound=Model)

_LEFT_OUT = f"""
    SELECT school_id, left_out_because FROM ({pairs_sql(scope="placement_id = %(id)s")}) pair
    WHERE booking_id IS NULL AND left_out_because IS NOT NULL
"""  # noqa: S608


def confirm_holds(placements: QuerySet[Placement]) -> BulkResult[Placement]:
    held = Q(status=Placement.Status.HELD)
    return _switch(
        placements, held, to=Placement.Status.CONFIRMED, otherwise=_("It is not on hold.")
    )


def pause_advertisers(advertisers: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
    active = Q(status=Advertiser.Status.ACTIVE)
    return _switch(
        advertisers, active, to=Advertiser.Status.PAUSED, otherwise=_("It is already paused.")
    )


def resume_advertisers(advertisers: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
    paused = Q(status=Advertiser.Status.PAUSED)
    return _switch(
        advertisers, paused, to=Advertiser.Status.ACTIVE, otherwise=_("It is not paused.")
    )


def _switch(rows: QuerySet[M], able: Q, *, to: str, otherwise: str) -> BulkResult[M]:
    with rebooking():
        result = BulkResult.among(rows.all(), done=set(rows.filter(able)), otherwise=otherwise)
        rows.filter(able).update(status=to)
    return result


def cancel_expired_holds(*, today: date) -> list[str]:
    """Returns their codes. Their seconds were free from midnight already."""
    expired = Placement.objects.filter(status=Placement.Status.HELD, held_until__lt=today)
    with rebooking():
        codes = list(expired.values_list("code", flat=True))
        expired.update(status=Placement.Status.CANCELLED)
    return codes


class LeftOut(NamedTuple):
    """A school that a placement aims at, but is not booked at."""

    school: School
    because: WithdrawalReason
    veto: Veto | None


def left_out_of(placement: Placement) -> list[LeftOut]:
    with connection.cursor() as cursor:
        cursor.execute(_LEFT_OUT, {"id": placement.pk, "today": timezone.localdate()})
        reasons = dict(cursor.fetchall())
    vetoes = {veto.school_id: veto for veto in placement.vetoes.all()}
    return [
        LeftOut(school, WithdrawalReason(reasons[school.pk]), vetoes.get(school.pk))
        for school in School.objects.filter(pk__in=reasons)
    ]
