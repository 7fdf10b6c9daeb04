"""What ran at a school over a term, and how its screens did."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from billing.invoicing.calendar import last_day
from billing.plays.underdelivery.sold import SoldMonth
from delivery.protocol import DayPlayed, ScreenContact
from delivery.publishing.transport import Transport, open_transport
from portal.models import Advertiser, Booking, Placement, School
from portal.schools.days import timetables

_DAY = timedelta(days=1)


class Term(NamedTuple):
    starts_on: date
    ends_on: date


class AdLine(BaseModel):
    """By advertiser: plays are counted by placement, whose creative may have been swapped."""

    advertiser: str
    days: int
    plays: int
    first_day: date
    last_day: date


class ScreenLine(BaseModel):
    name: str
    last_heard_at: datetime | None
    is_revoked: bool


class TermReport(BaseModel):
    """Plain data, so that the mail, its PDF and its page all keep the figures that were sent."""

    school: str
    starts_on: date
    ends_on: date
    read_at: datetime
    # Those that were over, and on which the school had a screen and an ad to show.
    school_days: int = 0
    days_without_plays: list[date] = []
    ads: list[AdLine] = []
    screens: list[ScreenLine] = []
    # Some of its school days were still to come.
    is_partial: bool = False

    @property
    def days_played(self) -> int:
        return self.school_days - len(self.days_without_plays)

    @property
    def plays(self) -> int:
        return sum(ad.plays for ad in self.ads)


def last_term(today: date) -> Term:
    """The latest whose teaching is over. Each takes the break after it, so no day is left out."""
    terms = [
        (date(year, taught_until, 20), Term(date(year, first, 1), last_day(date(year, last, 1))))
        for year in (today.year - 1, today.year)
        for first, taught_until, last in ((1, 3, 3), (4, 7, 8), (9, 12, 12))
    ]
    return max(term for taught_until, term in terms if taught_until <= today)


def schools_with_ads(term: Term) -> QuerySet[School]:
    return School.objects.filter(pk__in=_bookings(term).values("school"))


def read_term_reports(
    schools: Collection[School], term: Term, *, now: datetime
) -> dict[School, TermReport]:
    """Raises RequestFailedError and NotMeasuredError. Call it outside any transaction."""
    bookings = _bookings(term).filter(school__in=schools)
    school_of = dict(bookings.values_list("signage_id", "school"))
    advertisers = Advertiser.objects.filter(
        pk__in=bookings.values("placement__contract__advertiser")
    )
    ads: dict[int, list[AdLine]] = defaultdict(list)
    lit: dict[int, set[date]] = defaultdict(set)
    screens = defaultdict(list)
    ids = {each for each in school_of if each}
    with open_transport() as transport:
        for screen in transport.read_screens(school_ids=ids):
            screens[school_of.get(screen.school_id)].append(screen)
        for advertiser, rows in _plays_of(advertisers, transport, term, school_ids=ids):
            for pk, played in _by_school(rows, school_of).items():
                days = {row.day for row in played}
                lit[pk] |= days
                ads[pk].append(_ad_line(advertiser, played, days))
    days_of = timetables(schools, since=term.starts_on)
    last = min(term.ends_on, timezone.localdate(now) - _DAY)
    opened = {pk: timetable.open_days(term.starts_on, last) for pk, timetable in days_of.items()}
    unlit = {
        (pk, day)
        for pk, days in opened.items()
        for day in days
        if day not in lit[pk] and _had_screen(screens[pk], day)
    }
    dark = _with_an_ad_due(unlit, bookings)
    reports = {}
    for school in schools:
        own = [screen for screen in screens[school.pk] if _hung_during(screen, term)]
        watched = [d for d in opened[school.pk] if d in lit[school.pk] or (school.pk, d) in dark]
        reports[school] = TermReport(
            school=school.name,
            **term._asdict(),
            read_at=now,
            is_partial=bool(days_of[school.pk].open_days(max(last + _DAY, term[0]), term[1])),
            school_days=len(watched),
            days_without_plays=[day for day in watched if day not in lit[school.pk]],
            ads=sorted(ads[school.pk], key=lambda ad: (-ad.days, ad.advertiser)),
            screens=[
                ScreenLine(
                    name=s.name, last_heard_at=s.last_heard_at, is_revoked=bool(s.revoked_at)
                )
                for s in sorted(own, key=lambda screen: screen.name)
            ],
        )
    return reports


def _bookings(term: Term) -> QuerySet[Booking]:
    """Those whose ad has ever gone out."""
    return Booking.objects.filter(
        ~Q(withdrawn_on__lt=term.starts_on),
        ~Q(placement__ends_on__lt=term.starts_on),
        placement__starts_on__lte=term.ends_on,
        placement__publication__isnull=False,
        booked_on__lte=term.ends_on,
        signage_id__isnull=False,
    )


def _plays_of(
    advertisers: QuerySet[Advertiser], transport: Transport, term: Term, *, school_ids: set[UUID]
) -> Iterator[tuple[Advertiser, list[DayPlayed]]]:
    """One school's are read at once. Many schools' would not fit in memory that way."""
    read = partial(transport.read_plays, first_day=term.starts_on, last_day=term.ends_on)
    if len(school_ids) != 1:
        yield from ((each, read(advertiser_id=each.pk)) for each in advertisers)
        return
    placements = Placement.objects.filter(contract__advertiser__in=advertisers)
    advertiser_of = dict(placements.values_list("pk", "contract__advertiser"))
    ids, theirs = sorted(advertiser_of), defaultdict(list)
    # By placement too, or a receiver that ignores the school would send everyone's.
    for row in read(school_ids=school_ids, placement_ids=ids) if ids else ():
        theirs[advertiser_of.get(row.placement_id)].append(row)
    yield from ((each, theirs[each.pk]) for each in advertisers)


def _with_an_ad_due(
    days: set[tuple[int, date]], bookings: QuerySet[Booking]
) -> set[tuple[int, date]]:
    """Of these schools' days. One with nothing to show says nothing of the screens."""
    due = set()
    for month in {day.replace(day=1) for _school, day in days}:
        schools = {school for school, day in days if day.replace(day=1) == month}
        booked = bookings.filter(school__in=schools).values_list("placement__contract", flat=True)
        for part in SoldMonth(month, contracts=set(booked)).in_parts():
            due |= days & {(sold.booking.school_id, day) for sold in part for day in sold.on_air}
    return due


def _by_school(
    rows: Sequence[DayPlayed], school_of: dict[UUID | None, int]
) -> dict[int, list[DayPlayed]]:
    grouped = defaultdict(list)
    for row in rows:
        if row.plays and row.school_id in school_of:
            grouped[school_of[row.school_id]].append(row)
    return grouped


def _ad_line(advertiser: Advertiser, played: Sequence[DayPlayed], days: set[date]) -> AdLine:
    return AdLine(
        advertiser=advertiser.name,
        days=len(days),
        plays=sum(row.plays for row in played),
        first_day=min(days),
        last_day=max(days),
    )


def _span(screen: ScreenContact) -> tuple[date, date]:
    revoked = timezone.localdate(screen.revoked_at) if screen.revoked_at else date.max
    return timezone.localdate(screen.created_at), revoked


def _hung_during(screen: ScreenContact, term: Term) -> bool:
    added, revoked = _span(screen)
    return added <= term.ends_on and revoked >= term.starts_on


def _had_screen(screens: Sequence[ScreenContact], day: date) -> bool:
    return any(added < day < revoked for added, revoked in map(_span, screens))
