"""The schools that a placement aims at but is not booked at."""

from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from portal.models import Placement, School, Veto
from portal.models.booking_rule import pairs_sql
from portal.models.placements import WithdrawalReason

_LEFT_OUT = f"""
    SELECT school_id, left_out_because FROM ({pairs_sql(scope="placement_id = %(id)s")}) pair
    WHERE booking_id IS NULL AND left_out_because IS NOT NULL
"""  # noqa: S608


class LeftOut(NamedTuple):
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
