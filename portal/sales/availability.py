"""How many seconds are still for sale, counted exactly as the rule against overselling counts."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import connection

from portal.models import LoopSchool, School
from portal.models.rotation_rule import stretches_sql

_SCHOOLS = "%(schools)s::bigint[]"
_PEAKS = f"""
    {stretches_sql(schools=_SCHOOLS, today="%(today)s::date")}
    SELECT school_id, month, max(used)
    FROM stretch JOIN unnest(%(months)s::date[]) month
        ON starts_on < month + interval '1 month' AND stops_on > month
    GROUP BY school_id, month
"""  # noqa: S608


class Room(NamedTuple):
    """A school on its fullest day of a month."""

    school: School
    used: int

    @property
    def free(self) -> int | None:
        """None while the school's seconds for sale are not known."""
        limit = self.school.rotation_seconds
        return None if limit is None else limit - self.used


Rooms = dict[date, Room]


def next_month(day: date) -> date:
    return (day.replace(day=1) + timedelta(days=31)).replace(day=1)


def school_rooms(
    schools: Collection[School], *, months: Sequence[date], today: date
) -> dict[int, Rooms]:
    """By school id, then by the month's first day. Only days that can still be sold count."""
    values = {"schools": [school.pk for school in schools], "months": list(months), "today": today}
    with connection.cursor() as cursor:
        cursor.execute(_PEAKS, values)  # type: ignore[arg-type]
        peaks = {(school_id, month): used for school_id, month, used in cursor}
    return {
        school.pk: {
            month: Room(school, peaks.get((school.pk, month), 0))
            for month in months
            if school.takes_ads(on=max(month, today))
        }
        for school in schools
    }


def loop_rooms(
    loop_ids: Collection[UUID], *, months: Sequence[date], today: date
) -> dict[UUID, Rooms]:
    """Each loop's tightest school, in each month in which it has an open one."""
    members = LoopSchool.objects.filter(loop__in=loop_ids).select_related("school")
    members = members.order_by("school__code")
    rooms = school_rooms({member.school for member in members}, months=months, today=today)
    tightest: dict[UUID, Rooms] = {loop_id: {} for loop_id in loop_ids}
    for member in members:
        so_far = tightest[member.loop_id]
        for month, room in rooms[member.school_id].items():
            so_far[month] = min(so_far.get(month, room), room, key=_tightness)
    return tightest


def _tightness(room: Room) -> tuple[bool, int]:
    return room.free is None, room.free or 0
