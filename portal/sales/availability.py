"""How many seconds are still for sale, counted exactly as the rule against overselling counts."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q, Sum

from portal.models import Booking, LoopSchool, School
from portal.models.rotation_rule import stretches_sql
from portal.sales.standing import connected_schools

_SCHOOLS = "%(schools)s::bigint[]"
_PEAKS = f"""
    {stretches_sql(schools=_SCHOOLS, today="%(today)s::date")}
    SELECT school_id, month, max(used)
    FROM stretch JOIN unnest(%(months)s::date[]) month
        ON starts_on < month + interval '1 month' AND stops_on > month
    GROUP BY school_id, month
"""  # noqa: S608
# A contract's own seconds count as free to it.
_PEAK_OF_PERIOD = f"""
    {stretches_sql(schools=_SCHOOLS, today="%(today)s::date")},
    own AS MATERIALIZED (SELECT * FROM claim WHERE contract_id = %(contract)s)
    SELECT stretch.school_id, max(used - (
        SELECT COALESCE(sum(seconds), 0) FROM own WHERE own.school_id = stretch.school_id
        AND own.starts_on <= stretch.starts_on AND own.stops_on > stretch.starts_on
    ))::int
    FROM stretch WHERE starts_on <= %(ends_on)s AND stops_on > %(starts_on)s GROUP BY school_id
"""  # noqa: S608


class Room(NamedTuple):
    """A school on its fullest day of a month, or of a period."""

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


def months_from(day: date, count: int) -> list[date]:
    """Each as its first day, starting with this day's."""
    months = [day.replace(day=1)]
    while len(months) < count:
        months.append(next_month(months[-1]))
    return months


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


def rooms_for_period(
    schools: Collection[School],
    *,
    starts_on: date,
    ends_on: date,
    today: date,
    for_contract: UUID | None = None,
) -> dict[int, Room]:
    """By school id, for those that take ads when the period begins."""
    days = {"starts_on": starts_on, "ends_on": ends_on, "today": today}
    values = {"schools": [school.pk for school in schools], "contract": for_contract, **days}
    with connection.cursor() as cursor:
        cursor.execute(_PEAK_OF_PERIOD, values)
        peaks = dict(cursor.fetchall())
    return {
        school.pk: Room(school, peaks.get(school.pk, 0))
        for school in schools
        if school.takes_ads(on=max(starts_on, today))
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


def seconds_sold(months: Sequence[date], *, today: date) -> dict[date, tuple[int, int]]:
    """Confirmed and held, over all connected schools, on an average day of each month."""
    running = Q(placement__status="confirmed") | Q(placement__held_until__gte=today)
    periods = (
        Booking.objects.live()
        .filter(running, school__in=connected_schools())
        .values_list("placement__status", "placement__starts_on", "placement__ends_on")
    )
    totals = list(periods.annotate(Sum("placement__seconds")).order_by())
    sold = {}
    for month in months:
        first, after = max(month, today), next_month(month)
        second_days = Counter[str]()
        for status, starts_on, ends_on, seconds in totals:
            stops_on = min(after, ends_on + timedelta(days=1)) if ends_on else after
            second_days[status] += seconds * max(0, (stops_on - max(first, starts_on)).days)
        days = (after - first).days
        sold[month] = (second_days["confirmed"] // days, second_days["held"] // days)
    return sold


def _tightness(room: Room) -> tuple[bool, int]:
    return room.free is None, room.free or 0
