"""Gathers a report's figures from the receiver. None means "not measured", and never zero."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from itertools import count
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from billing.documents.wording import days_of_a_month
from billing.invoicing.calendar import last_day
from billing.models import CreditProposal
from billing.plays.reports.ads import AdLine, ads_that_ran
from billing.plays.reports.platform import PlatformFigures, read_platform_figures
from billing.plays.underdelivery.deciding import days_by_school
from billing.plays.underdelivery.proposing import undone_by_voiding
from delivery.protocol import DayPlayed, Metrics, Played, SchoolPlayed, ScreenContact
from delivery.publishing.transport import NotMeasuredError, Transport, open_transport
from portal.models import Advertiser, Booking, Contract, Placement, School
from portal.project.signage import is_kimiterrace


class ContractLine(BaseModel):
    code: str
    targeted: int
    live: int


class SchoolLine(BaseModel):
    name: str
    played: SchoolPlayed | None
    pupils: int | None = None


class Day(BaseModel):
    day: date
    plays: int


class CreditLine(BaseModel):
    """A return invoice for days not played. `yen` is before tax."""

    number: str
    # None where an agency got it: the sum would give its commission away.
    yen: int | None
    days: list[str]


class Figures(BaseModel):
    """Plain data, so that a mail can keep the figures that it was queued with.

    A field that is added needs a default, for the mails that an earlier release left waiting.
    """

    read_at: datetime
    schools: list[SchoolLine] = []
    totals: Played | None = None
    unmeasured_because: str = ""
    ads: list[AdLine] = []

    @property
    def schools_played(self) -> int:
        return sum(1 for school in self.schools if school.played and school.played.plays)

    @property
    def has_unmeasured_schools(self) -> bool:
        return any(school.played is None for school in self.schools)

    @property
    def pupils(self) -> int | None:
        """At the listed schools whose number is known, or None if no school's is."""
        known = [school.pupils for school in self.schools if school.pupils is not None]
        return sum(known) if known else None

    @property
    def schools_without_pupils(self) -> int:
        return sum(school.pupils is None for school in self.schools)


class Report(Figures):
    """An advertiser's month."""

    month: date
    contracts: list[ContractLine] = []
    # Up to the day of reading. A day still to come is not a day without plays.
    days: list[Day] | None = None
    credits: list[CreditLine] = []
    # In place of plays, from a receiver that counts none.
    platform: PlatformFigures | None = None

    @property
    def is_measured(self) -> bool:
        return self.totals is not None or self.platform is not None

    @property
    def is_partial(self) -> bool:
        return timezone.localdate(self.read_at) <= last_day(self.month)


def read_report(advertiser: Advertiser, *, month: date, now: datetime) -> Report:
    """Raises RequestFailedError. Call it outside any transaction."""
    end, today = last_day(month), timezone.localdate(now)
    theirs = Q(placement__contract__advertiser=advertiser)
    bookings = booked(month, end).filter(theirs)
    own = places(bookings)
    if is_kimiterrace():
        return _platform_report(advertiser, own, month=month, now=now)
    with open_transport() as transport:
        try:
            metrics = transport.read_metrics(advertiser.pk, month=month)
        except NotMeasuredError as why:
            return Report(month=month, read_at=now, unmeasured_because=str(why))
        rows = _read_days(transport, advertiser, month)
        # Counts may arrive between two requests, so the table and the chart share one.
        played = metrics.by_school if rows is None else by_school(rows)
        unplayed = {school for _pk, school in own} - {each.school_id for each in played}
        screens = read_screens(transport, unplayed) if unplayed else []
    dark = unplayed & with_screens(screens, month, end)
    unwatched = unplayed - dark
    uncounted = {pk for pk, school in own if rows is None or school in unwatched}
    report = Report(
        month=month,
        read_at=now,
        contracts=_contract_lines(metrics, month),
        schools=school_lines(played, dark=dark, unwatched=unwatched),
        credits=_credit_lines(advertiser, month),
        ads=ads_that_ran(rows or [], uncounted=uncounted, first=month, last=min(end, today)),
    )
    if not (played or bookings.exists()) and sold_for(month, end).filter(theirs).exists():
        report.unmeasured_because = _(
            "Its ads for this month were booked in Keiji afterwards, so nothing counted them."
        )
    elif played or dark or not unwatched:
        report.totals = total(played)
        report.days = None if rows is None else _by_day(rows, month, today)
    return report


def _platform_report(
    advertiser: Advertiser, own: set[tuple[UUID, UUID]], *, month: date, now: datetime
) -> Report:
    try:
        figures = read_platform_figures(advertiser, month=month, places=own)
    except NotMeasuredError as why:
        return Report(month=month, read_at=now, unmeasured_because=str(why))
    last = min(last_day(month), timezone.localdate(now))
    return Report(
        month=month,
        read_at=now,
        platform=figures,
        credits=_credit_lines(advertiser, month),
        ads=ads_that_ran([], uncounted={pk for pk, _school in own}, first=month, last=last),
    )


def _read_days(transport: Transport, advertiser: Advertiser, month: date) -> list[DayPlayed] | None:
    try:
        return transport.read_plays(
            first_day=month, last_day=last_day(month), advertiser_id=advertiser.pk
        )
    except NotMeasuredError:
        return None


def booked(first: date, last: date) -> QuerySet[Booking]:
    """The bookings that were sold for any of these days."""
    return sold_for(first, last).filter(booked_on__lte=last)


def sold_for(first: date, last: date) -> QuerySet[Booking]:
    """Also those that were entered afterwards, as on moving in. Nothing counted their plays."""
    status = Placement.Status
    return Booking.objects.filter(
        Q(placement__ends_on=None) | Q(placement__ends_on__gte=first),
        Q(withdrawn_on=None)
        | Q(withdrawn_on__gt=first) & Q(withdrawn_on__gt=F("placement__starts_on")),
        # One that was cancelled after going on air did run until then. A lapsed hold never did.
        Q(placement__status__in=[status.CONFIRMED, status.ENDED])
        | Q(placement__status=status.CANCELLED, placement__publication__isnull=False),
        placement__starts_on__lte=last,
    ).exclude(placement__contract__status=Contract.Status.DRAFT)


def places(bookings: QuerySet[Booking]) -> set[tuple[UUID, UUID]]:
    """Each placement with each connected school, so that one where nothing played is listed too."""
    return {
        (pk, school) for pk, school in bookings.values_list("placement", "signage_id") if school
    }


def read_screens(transport: Transport, schools: Collection[UUID]) -> list[ScreenContact]:
    """A receiver that does not list them leaves every school without plays "not measured"."""
    try:
        return transport.read_screens(school_ids=schools)
    except NotMeasuredError:
        return []


def with_screens(screens: Sequence[ScreenContact], first: date, last: date) -> set[UUID]:
    """At any other school nothing counts plays, so no plays there is not a count of zero."""
    return {
        screen.school_id
        for screen in screens
        if timezone.localdate(screen.created_at) <= last
        and (screen.revoked_at is None or timezone.localdate(screen.revoked_at) >= first)
    }


def _contract_lines(metrics: Metrics, month: date) -> list[ContractLine]:
    reach = {each.contract_id: each for each in metrics.contracts}
    running = Contract.objects.filter(
        Q(ends_on=None) | Q(ends_on__gte=month), starts_on__lte=last_day(month), pk__in=reach
    )
    return [
        ContractLine(
            code=code, targeted=reach[pk].target_school_count, live=reach[pk].live_school_count
        )
        for pk, code in running.order_by("code").values_list("pk", "code")
    ]


def _credit_lines(advertiser: Advertiser, month: date) -> list[CreditLine]:
    """Those issued in the month too, since the report of their own may have gone before them."""
    approved = CreditProposal.objects.filter(
        Q(month=month) | Q(credit_note__issued_on__range=(month, last_day(month))),
        contract__advertiser=advertiser,
        status=CreditProposal.Status.APPROVED,
    )
    standing = approved.exclude(pk__in=undone_by_voiding(approved)).select_related("credit_note")
    own = set(standing.filter(credit_note__advertiser=advertiser))
    return [
        CreditLine(
            number=str(proposal.credit_note) if is_own else "",
            yen=proposal.yen if is_own else None,
            days=[
                f"{school.name} {days_of_a_month(days)}"
                for school, days in days_by_school(proposal).items()
            ],
        )
        for proposal, is_own in ((p, p in own) for p in standing.order_by("pk"))
    ]


def school_lines(
    played: Sequence[SchoolPlayed], *, dark: Collection[UUID], unwatched: Collection[UUID]
) -> list[SchoolLine]:
    """A `dark` school has 0 unless it is among those that played."""
    figures: dict[UUID, SchoolPlayed | None] = dict.fromkeys(unwatched)
    figures |= {pk: SchoolPlayed(school_id=pk, plays=0, seconds=0, days_played=0) for pk in dark}
    figures |= {each.school_id: each for each in played}
    # Bookings remember the ID that a school had before it was connected anew.
    former = Booking.objects.filter(signage_id__in=figures).values_list("signage_id", "school")
    current = School.objects.filter(signage_id__in=figures).values_list("signage_id", "pk")
    school_of = dict(former.distinct()) | dict(current)
    schools = School.objects.in_bulk(school_of.values())
    lines: dict[object, SchoolLine] = {}
    for pk, each in figures.items():
        school = schools[school_of[pk]] if pk in school_of else School(name=str(pk))
        new = SchoolLine(name=school.name, played=None, pupils=school.pupils)
        line = lines.setdefault(school_of.get(pk, pk), new)
        line.played = _together(line.played, each)
    return sorted(
        lines.values(), key=lambda line: (-line.played.plays if line.played else 1, line.name)
    )


def _together(one: SchoolPlayed | None, other: SchoolPlayed | None) -> SchoolPlayed | None:
    if not (one and other):
        return one or other
    days = one.days_played + other.days_played
    return SchoolPlayed(
        school_id=one.school_id, days_played=days, **total([one, other]).model_dump()
    )


def by_school(rows: Sequence[DayPlayed]) -> list[SchoolPlayed]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.school_id].append(row)
    return [
        SchoolPlayed(
            school_id=school,
            days_played=len({row.day for row in its_rows if row.plays}),
            **total(its_rows).model_dump(),
        )
        for school, its_rows in grouped.items()
    ]


def _by_day(rows: Sequence[DayPlayed], month: date, today: date) -> list[Day]:
    plays = Counter[date]()
    for row in rows:
        plays[row.day] += row.plays
    days = (month + timedelta(days=offset) for offset in range(last_day(month).day))
    return [Day(day=day, plays=plays[day]) for day in days if day <= today or plays[day]]


def total(rows: Sequence[Played]) -> Played:
    return Played(plays=sum(row.plays for row in rows), seconds=sum(row.seconds for row in rows))


def ceiling(days: Sequence[Day]) -> int:
    """The least round number that holds every bar, and whose half is whole too."""
    most = max((day.plays for day in days), default=0)
    steps = (int(step * 10**power) for power in count() for step in (2, 4, 6, 8, 10))
    return next(step for step in steps if step >= most)
