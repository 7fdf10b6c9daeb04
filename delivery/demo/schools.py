"""The demo's schools, and their screens, whose counts of plays are made up."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from django.db import connection
from django.db.models import Min, QuerySet
from django.utils import timezone

from delivery.demo.sales import CODE_PREFIX
from delivery.models import DailyRun
from delivery.operations.daily import Day, run_daily
from delivery.protocol import start_of
from delivery.publishing.connect import connect_schools
from delivery.receiver.models import Screen
from portal.booking import rebooking
from portal.models import Calendar, Contact, Loop, School
from portal.models.contacts import SCHOOL_ROLES
from portal.schools.days import timetables

# No code of the ministry's starts with Z, and `add_schools` takes Z0.
_CODE = "Z1"
_LOOPS = {
    "見本市 北地区": ("北", "工業", "商業", "中央"),
    "見本市 南地区": ("南", "総合", "農林", "東"),
    "見本市 西地区": ("西", "国際", "工科"),
}
_SCREENS = ("昇降口（見本）", "進路指導室前（見本）")
_DAY = timedelta(days=1)

_PLAY = """
    INSERT INTO receiver_playcount (screen_id, placement_id, day, plays, seconds, tallies)
    SELECT screen.id, ad.portal_placement_id, lit.day, plays, plays * ad.duration_sec, '{}'
    FROM unnest(%s::uuid[], %s::date[], %s::timestamptz[]) lit (school_id, day, noon)
    JOIN receiver_screen screen USING (school_id)
    JOIN receiver_ad ad USING (school_id),
    LATERAL (SELECT 230 + abs(hashtext(screen.id::text || lit.day) %% 60)) made_up (plays)
    WHERE screen.id = ANY(%s) AND tstzrange(ad.starts_at, ad.ends_at) @> lit.noon
    ON CONFLICT DO NOTHING
"""


@dataclass(frozen=True)
class Schools:
    loops: list[Loop]
    # In no loop, and with one advertiser, so that its dark days earn one credit.
    remote: School
    # It has only just signed, and has no screen yet.
    new: School


def open_schools(*, since: date, today: date) -> Schools:
    """Twelve with two screens each, of which four see ads first."""
    names = [*(name for members in _LOOPS.values() for name in members), "高原"]
    with rebooking():
        _add_breaks(range(since.year, today.year + 2))
        schools = [
            _add_school(number, name, since=since, asks_first=number % 3 == 1)
            for number, name in enumerate(names, 1)
        ]
        new = _add_school(len(names) + 1, "湖畔", since=today, asks_first=False)
        loops = []
        for number, (name, members) in enumerate(_LOOPS.items(), 1):
            loops.append(Loop.objects.create(code=f"{CODE_PREFIX}L{number:04}", name=name))
            loops[-1].schools.set(schools[names.index(member)] for member in members)
        founded = date(today.year, 10, 15)
        schools[1].closed_periods.create(name="創立記念日", starts_on=founded, ends_on=founded)
    connect_schools(schools)
    Screen.objects.bulk_create(
        Screen(school_id=site, name=name, created_at=start_of(since - _DAY))
        for site in filter(None, _own_schools().values_list("signage_id", flat=True))
        for name in _SCREENS
    )
    return Schools(loops, remote=School.objects.get(pk=schools[-1].pk), new=new)


def _add_school(number: int, name: str, *, since: date, asks_first: bool) -> School:
    school = School.objects.create(
        code=f"{_CODE}{number:011}",
        name=f"見本{name}高等学校",
        kind=School.Kind.HIGH,
        prefecture=21,
        postal_code="500-0001",
        address=f"岐阜県見本市学園町{number}番地",
        pupils=360 + number * 170 % 600,
        rotation_seconds=180,
        list_price_yen=10_000,
        agreement_starts_on=since,
        asks_first=asks_first,
    )
    Contact.objects.create(
        school=school,
        name="教頭（見本）",
        email=f"school-{number}@example.com",
        phone="058-000-0000",
        **dict.fromkeys(SCHOOL_ROLES, True),
    )
    return school


def _add_breaks(years: range) -> None:
    calendar, _made = Calendar.objects.get_or_create(is_standard=True, defaults={"name": "標準"})
    for year in years:
        for name, first, last in (
            ("春休み", date(year, 3, 25), date(year, 4, 6)),
            ("夏休み", date(year, 7, 21), date(year, 8, 24)),
            ("冬休み", date(year, 12, 26), date(year + 1, 1, 6)),
        ):
            calendar.breaks.create(name=name, starts_on=first, ends_on=last)


def _own_schools() -> QuerySet[School]:
    return School.objects.filter(code__startswith=_CODE)


def _own_screens() -> QuerySet[Screen]:
    sites = _own_schools().values("signage_id")
    return Screen.objects.filter(school__in=sites, name__in=_SCREENS, revoked_at=None)


def play(first: date, last: date, *, dark: Collection[tuple[School, date]] = ()) -> None:
    """The sample screens play what the receiver holds on every school day but the dark ones."""
    schools = _own_schools().exclude(signage_id=None)
    days = timetables(schools)
    lit = [
        (school.signage_id, day, start_of(day) + _DAY / 2)
        for school in schools
        for day in days[school.pk].open_days(first, last)
        if (school, day) not in dark
    ]
    if lit:
        screens = list(_own_screens().values_list("pk", flat=True))
        with connection.cursor() as cursor:
            cursor.execute(_PLAY, [*map(list, zip(*lit, strict=True)), screens])
    _own_screens().update(last_seen_at=timezone.now())


def keep_playing(*, today: date) -> None:
    """For the demo's worker. No browser stands behind these screens, so they would fall silent."""
    if last_heard := _last_heard():
        play(last_heard, today - _DAY)


def catch_up(*, today: date) -> None:
    """What the screens and cron would have done while the demo was stopped."""
    if _last_heard():
        keep_playing(today=today)
        if not DailyRun.objects.filter(finished_at__gte=start_of(today)).exists():
            run_daily(Day(today=today))


def _last_heard() -> date | None:
    """None where the demo's company is not loaded."""
    at = _own_screens().aggregate(at=Min("last_seen_at"))["at"]
    return timezone.localdate(at) if at else None
