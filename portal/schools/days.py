"""The days on which a school is open, and closing it for good."""

from collections.abc import Iterable
from datetime import date, timedelta

from portal.booking import rebooking
from portal.models import School


def open_days(school: School, *, starts_on: date, ends_on: date) -> list[date]:
    """The days of the span that are in no closed period and before the school's closing day.

    Being listed as closed with no day takes none away, since it says nothing of the past.
    Prefetch `closed_periods` to ask about many schools.
    """
    closed = [(period.starts_on, period.ends_on) for period in school.closed_periods.all()]
    if school.closed_on:
        closed.append((school.closed_on, date.max))
    days = (starts_on + timedelta(n) for n in range((ends_on - starts_on).days + 1))
    return [day for day in days if not any(first <= day <= last for first, last in closed)]


def close_schools(schools: Iterable[School], *, on: date, today: date) -> set[int]:
    """Returns the ids of those that were still open. For a later day, `daily` does the rest."""
    with rebooking():
        current = School.objects.filter(pk__in=[school.pk for school in schools])
        closing = {school.pk for school in current if not school.is_closed(on=today)}
        School.objects.filter(pk__in=closing).update(closed_on=on)
    return closing
