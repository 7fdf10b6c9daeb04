"""A school's days: which have school, and the day on which its ads stop."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from typing import NamedTuple

from django.apps import apps
from django.db.models import Q
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.console.bulk import BulkResult
from portal.db.locks import selling
from portal.db.queries import as_array
from portal.models import Break, Calendar, ClosedPeriod, OpenDay, School, User
from portal.models.calendars import WEEKDAYS

_NEW_YEAR = {(12, 29), (12, 30), (12, 31), (1, 1), (1, 2), (1, 3)}


class Exceptions(NamedTuple):
    """A calendar's or a school's. An extra school day wins over a break that it lies in."""

    extra_days: Collection[OpenDay] = ()
    breaks: Collection[Break | ClosedPeriod] = ()

    def on(self, day: date) -> OpenDay | Break | ClosedPeriod | None:
        for extra in self.extra_days:
            if extra.day == day:
                return extra
        return next((each for each in self.breaks if each.starts_on <= day <= each.ends_on), None)


@dataclass(frozen=True)
class Timetable:
    """Which days have school. A school's own exceptions win over its calendar."""

    calendar: Calendar
    shared: Exceptions
    own: Exceptions = Exceptions()  # noqa: RUF009 - a tuple
    stops_on: date = date.max

    def is_open(self, day: date) -> bool:
        if day >= self.stops_on:
            return False
        if exception := self.own.on(day) or self.shared.on(day):
            return isinstance(exception, OpenDay)
        return getattr(self.calendar, WEEKDAYS[day.weekday()]) and not self._holiday(day)

    def open_days(self, starts_on: date, ends_on: date) -> list[date]:
        return [day for day in each_day(starts_on, ends_on) if self.is_open(day)]

    def name_of(self, day: date) -> str:
        """What makes it other than an ordinary day of its kind, if anything."""
        if day >= self.stops_on:
            return _("No ads any more")
        if exception := self.own.on(day) or self.shared.on(day):
            return exception.name or str(exception._meta.verbose_name)
        return self._holiday(day)

    def _holiday(self, day: date) -> str:
        if self.calendar.keeps_new_year and (day.month, day.day) in _NEW_YEAR:
            return _("New Year")
        if not self.calendar.keeps_public_holidays:
            return ""
        return public_holidays(day.year, get_language() == "ja").get(day, "")


@cache
def public_holidays(year: int, in_japanese: bool = True) -> dict[date, str]:
    import holidays

    language = "ja" if in_japanese else "en_US"
    return dict(holidays.country_holidays("JP", years=year, language=language))


def each_day(starts_on: date, ends_on: date) -> Iterator[date]:
    return (starts_on + timedelta(n) for n in range((ends_on - starts_on).days + 1))


def timetable_of(calendar: Calendar) -> Timetable:
    return Timetable(calendar, Exceptions([*calendar.extra_days.all()], [*calendar.breaks.all()]))


def timetables(schools: Iterable[School], *, since: date = date.min) -> dict[int, Timetable]:
    """By school id, in a fixed number of queries. Days before `since` are not to be asked."""
    listed = list(schools)
    shared: dict[int | None, Timetable] = {None: Timetable(Calendar(), Exceptions())}
    wanted = Q(is_standard=True) | Q(pk__in={school.calendar_id for school in listed} - {None})
    for calendar in Calendar.objects.filter(wanted).prefetch_related("extra_days", "breaks"):
        shared[calendar.pk] = timetable_of(calendar)
        if calendar.is_standard:
            shared[None] = shared[calendar.pk]
    ids = as_array((school.pk for school in listed), of="bigint")
    extra_days, breaks = defaultdict(list), defaultdict(list)
    for extra in OpenDay.objects.filter(school__in=ids, day__gte=since):
        extra_days[extra.school_id].append(extra)
    for period in ClosedPeriod.objects.filter(school__in=ids, ends_on__gte=since):
        breaks[period.school_id].append(period)
    return {
        school.pk: Timetable(
            shared[school.calendar_id].calendar,
            shared[school.calendar_id].shared,
            Exceptions(extra_days[school.pk], breaks[school.pk]),
            school.stops_on,
        )
        for school in listed
    }


def open_days(school: School, *, starts_on: date, ends_on: date) -> list[date]:
    """The school days of the span, up to the school's closing or the end of its agreement.

    Being listed as closed with no day takes none away, since it says nothing of the past.
    """
    return timetables([school], since=starts_on)[school.pk].open_days(starts_on, ends_on)


def spans_reopened(*, since: datetime) -> set[tuple[date, date]]:
    """Where days may have gained school: breaks since changed or deleted, and new extra days."""
    extra = apps.get_model("portal", "OpenDayEvent").objects.filter(pgh_created_at__gte=since)
    spans = {(day, day) for day in extra.values_list("day", flat=True)}
    for name in ("BreakEvent", "ClosedPeriodEvent"):
        events = apps.get_model("portal", name).objects
        changed = events.filter(pgh_created_at__gte=since).exclude(pgh_label="insert")
        every_state = events.filter(pgh_obj_id__in=changed.values("pgh_obj_id"))
        spans.update(every_state.values_list("starts_on", "ends_on"))
    return spans


def add_break(
    schools: Iterable[School], *, name: str, starts_on: date, ends_on: date, by: User | None
) -> BulkResult[School]:
    """A closed period for each. One of the same name that overlaps it is corrected instead."""
    chosen = list(schools)
    days = {"starts_on": starts_on, "ends_on": ends_on}
    with selling():
        same = ClosedPeriod.objects.filter(
            school__in=chosen, name=name, starts_on__lte=ends_on, ends_on__gte=starts_on
        )
        had = set(same.values_list("school", flat=True))
        right = set(same.filter(**days).values_list("school", flat=True))
        same.exclude(school__in=right).update(**days)
        ClosedPeriod.objects.bulk_create(
            ClosedPeriod(school=school, name=name, created_by=by, **days)
            for school in chosen
            if school.pk not in had
        )
    done = {school for school in chosen if school.pk not in right}
    return BulkResult.among(chosen, done=done, otherwise=_("It has this break already."))


def set_calendar(schools: Iterable[School], *, calendar: Calendar) -> BulkResult[School]:
    chosen = list(schools)
    stored = None if calendar.is_standard else calendar
    with selling():
        current = School.objects.filter(pk__in=[school.pk for school in chosen])
        moving = set(current.exclude(calendar=stored))
        current.exclude(calendar=stored).update(calendar=stored)
    return BulkResult.among(chosen, done=moving, otherwise=_("It follows this calendar already."))


def end_agreements(schools: Iterable[School], *, last_day: date, today: date) -> BulkResult[School]:
    """For a later day, `daily` takes the ads down. Its seconds after that day go at once."""
    result = BulkResult[School]()
    with rebooking():
        for school in School.objects.filter(pk__in=[school.pk for school in schools]):
            result.add(school, obstacle=_obstacle_to_ending(school, last_day=last_day, today=today))
        ending = School.objects.filter(pk__in=[school.pk for school in result.done])
        ending.update(agreement_ends_on=last_day)
    return result


def _obstacle_to_ending(school: School, *, last_day: date, today: date) -> str:
    if not school.takes_ads(on=today):
        return _("It has closed, or its agreement has ended already.")
    if school.agreement_ends_on and school.agreement_ends_on <= last_day:
        return _("Its agreement ends by then already. To extend it, change the school's page.")
    if school.agreement_starts_on and last_day < school.agreement_starts_on:
        return _("The agreement's last day cannot be before its first.")
    return ""


def close_schools(schools: Iterable[School], *, on: date, today: date) -> set[int]:
    """Returns the ids of those that were still open. For a later day, `daily` does the rest."""
    with rebooking():
        current = School.objects.filter(pk__in=[school.pk for school in schools])
        closing = {school.pk for school in current if not school.is_closed(on=today)}
        School.objects.filter(pk__in=closing).update(closed_on=on)
    return closing
