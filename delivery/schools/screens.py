"""Each school's screens, and which are silent while it has school or too old to play.

No page or check may ask another host, so the worker keeps a copy of a remote receiver's list.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from delivery.models import RemoteScreen
from delivery.protocol import ScreenContact, start_of
from delivery.publishing.transport import NotMeasuredError, open_platform, open_transport
from delivery.receiver.models import Screen
from portal.db.queries import as_array
from portal.models import Restore, School
from portal.project.signage import is_kimiterrace
from portal.schools.days import Timetable, each_day, timetables

# A screen is on for at least these hours of a school day, or for the first half on a half day.
SCHOOL_BEGINS, SCHOOL_ENDS = timedelta(hours=9), timedelta(hours=15)
SILENT_AFTER = timedelta(hours=3)
ONLINE_WITHIN = timedelta(minutes=15)


@dataclass(frozen=True)
class SchoolScreen:
    """One in use, as it stood at `known_at`."""

    record: Screen | RemoteScreen
    school: School
    known_at: datetime
    days: Timetable
    lost: set[date]

    @property
    def is_online(self) -> bool:
        heard = self.record.last_seen_at
        return heard is not None and self.known_at - heard < ONLINE_WITHIN

    @property
    def is_silent(self) -> bool:
        """It stays so through the night, until it is heard from."""
        since = self.record.last_seen_at or self.record.created_at
        return any(
            self.days.is_open(day)
            and day not in self.lost
            and min(self.known_at, start_of(day) + SCHOOL_ENDS)
            - max(since, start_of(day) + SCHOOL_BEGINS)
            > SILENT_AFTER
            for day in each_day(timezone.localdate(since), timezone.localdate(self.known_at))
        )


def days_lost_in_restores() -> set[date]:
    """Those whose contacts and counts went with the database. No screen sends a count twice."""
    if settings.SIGNAGE_URL:
        return set()
    return {
        day
        for since, until in Restore.objects.values_list("backup_made_at", "made_at")
        for day in each_day(timezone.localdate(since), timezone.localdate(until))
        if since < start_of(day) + SCHOOL_ENDS and start_of(day) + SCHOOL_BEGINS < until
    }


def _in_use() -> QuerySet[Any]:
    return (RemoteScreen if settings.SIGNAGE_URL else Screen).objects.filter(revoked_at=None)


def screens_of(schools: QuerySet[School], *, now: datetime) -> Iterator[SchoolScreen]:
    connected = {each.signage_id: each for each in schools.filter(signage_id__isnull=False)}
    if not connected:
        return
    records = list(
        _in_use()
        .filter(school_id__in=as_array(filter(None, connected), of="uuid"))
        .order_by("name")
    )
    if not records:
        return
    days, lost = timetables(connected.values()), days_lost_in_restores()
    for record in records:
        school = connected[record.school_id]
        yield SchoolScreen(record, school, getattr(record, "read_at", now), days[school.pk], lost)


def _where_ads_run(records: QuerySet[Any], *, now: datetime) -> list[SchoolScreen]:
    """All the screens of the schools that have one of these."""
    schools = School.objects.filter(signage_id__in=records.values("school_id"))
    today = timezone.localdate(now)
    return [each for each in screens_of(schools, now=now) if each.school.takes_ads(on=today)]


def silent_screens(*, now: datetime) -> list[SchoolScreen]:
    """Not those whose browser is too old: their cause is known, and is not the network."""
    unheard = _in_use().exclude(last_seen_at__gt=now - SILENT_AFTER)
    screens = _where_ads_run(unheard, now=now)
    return [each for each in screens if each.is_silent and not each.record.too_old_at]


def too_old_screens(*, now: datetime) -> list[SchoolScreen]:
    screens = _where_ads_run(_in_use().filter(too_old_at__isnull=False), now=now)
    return [each for each in screens if each.record.too_old_at]


def schools_with_silent_screens(*, today: date) -> QuerySet[School]:
    silent = silent_screens(now=timezone.now())
    return School.objects.filter(pk__in={screen.school.pk for screen in silent})


def schools_with_too_old_screens(*, today: date) -> QuerySet[School]:
    too_old = too_old_screens(now=timezone.now())
    return School.objects.filter(pk__in={screen.school.pk for screen in too_old})


def _read_remote(*, now: datetime) -> list[ScreenContact]:
    if not is_kimiterrace():
        with open_transport() as transport:
            return transport.read_screens()
    linked = School.objects.exclude(signage_id=None).values_list("signage_id", flat=True)
    with open_platform() as platform:
        return platform.read_monitors(list(filter(None, linked)), now=now)


def note_screens(*, today: date) -> None:
    if not settings.SIGNAGE_URL:
        return
    read_at = timezone.now()
    try:
        screens = _read_remote(now=read_at)
    except NotMeasuredError:  # It lists no screens, so none is ever called silent.
        screens = []
    copies = (
        RemoteScreen(
            **screen.model_dump(exclude={"faults", "last_heard_at"}),
            last_seen_at=screen.last_heard_at,
            read_at=read_at,
        )
        for screen in screens
    )
    with transaction.atomic():
        RemoteScreen.objects.exclude(pk__in=[screen.id for screen in screens]).delete()
        RemoteScreen.objects.bulk_create(
            copies,
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=[
                "school_id",
                "name",
                "last_seen_at",
                "too_old_at",
                "revoked_at",
                "read_at",
            ],
        )
