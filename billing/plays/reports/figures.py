"""Gathers a report's figures from the receiver. None means "not measured", and never zero."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from itertools import count
from uuid import UUID

from django.db.models import F, Q
from django.utils import timezone
from pydantic import BaseModel

from billing.documents.wording import days_of_a_month
from billing.invoicing.calendar import last_day
from billing.models import CreditProposal
from billing.plays.underdelivery.deciding import days_by_school
from billing.plays.underdelivery.proposing import undone_by_voiding
from delivery.protocol import DayPlayed, Metrics, Played, SchoolPlayed
from delivery.publishing.transport import NotMeasuredError, Transport, open_transport
from portal.models import Advertiser, Booking, Contract, Placement, School


class ContractLine(BaseModel):
    code: str
    targeted: int
    live: int


class SchoolLine(BaseModel):
    name: str
    played: SchoolPlayed | None


class Day(BaseModel):
    day: date
    plays: int


class CreditLine(BaseModel):
    """A return invoice for days not played. `yen` is before tax."""

    number: str
    # None where an agency got it: the sum would give its commission away.
    yen: int | None
    days: list[str]


class Report(BaseModel):
    """Plain data, so that a mail can keep the figures that it was queued with."""

    month: date
    read_at: datetime
    contracts: list[ContractLine] = []
    schools: list[SchoolLine] = []
    totals: Played | None = None
    # Up to the day of reading. A day still to come is not a day without plays.
    days: list[Day] | None = None
    unmeasured_because: str = ""
    credits: list[CreditLine] = []

    @property
    def is_partial(self) -> bool:
        return timezone.localdate(self.read_at) <= last_day(self.month)

    @property
    def schools_played(self) -> int:
        return sum(1 for school in self.schools if school.played and school.played.plays)

    @property
    def has_unmeasured_schools(self) -> bool:
        return any(school.played is None for school in self.schools)


def read_report(advertiser: Advertiser, *, month: date, now: datetime) -> Report:
    """Raises RequestFailedError. Call it outside any transaction."""
    with open_transport() as transport:
        try:
            metrics = transport.read_metrics(advertiser.pk, month=month)
        except NotMeasuredError as why:
            return Report(month=month, read_at=now, unmeasured_because=str(why))
        rows = _read_days(transport, advertiser, month)
        # Counts may arrive between two requests, so the table and the chart share one.
        played = metrics.by_school if rows is None else _by_school(rows)
        unplayed = _booked_schools(advertiser, month) - {each.school_id for each in played}
        unwatched = _without_screens(transport, unplayed, month)
    zeros = [
        SchoolPlayed(school_id=school, plays=0, seconds=0, days_played=0)
        for school in unplayed - unwatched
    ]
    report = Report(
        month=month,
        read_at=now,
        contracts=_contract_lines(metrics, month),
        schools=_school_lines([*played, *zeros], unwatched),
        credits=_credit_lines(advertiser, month),
    )
    if played or zeros or not unwatched:
        report.totals = _sum(played)
        report.days = None if rows is None else _by_day(rows, month, timezone.localdate(now))
    return report


def _read_days(transport: Transport, advertiser: Advertiser, month: date) -> list[DayPlayed] | None:
    try:
        return transport.read_plays(
            first_day=month, last_day=last_day(month), advertiser_id=advertiser.pk
        )
    except NotMeasuredError:
        return None


def _booked_schools(advertiser: Advertiser, month: date) -> set[UUID]:
    """So that a school where nothing played is listed too."""
    end = last_day(month)
    bookings = Booking.objects.filter(
        Q(placement__ends_on=None) | Q(placement__ends_on__gte=month),
        Q(withdrawn_on=None)
        | Q(withdrawn_on__gt=month) & Q(withdrawn_on__gt=F("placement__starts_on")),
        placement__contract__advertiser=advertiser,
        placement__starts_on__lte=end,
        booked_on__lte=end,
    ).exclude(
        Q(placement__status__in=[Placement.Status.HELD, Placement.Status.CANCELLED])
        | Q(placement__contract__status=Contract.Status.DRAFT)
    )
    return {school for school in bookings.values_list("signage_id", flat=True) if school}


def _without_screens(transport: Transport, schools: set[UUID], month: date) -> set[UUID]:
    """Nothing counts plays at these, so no plays there is not a count of zero."""
    if not schools:
        return set()
    try:
        screens = transport.read_screens()
    except NotMeasuredError:
        return schools
    return schools - {
        screen.school_id
        for screen in screens
        if timezone.localdate(screen.created_at) <= last_day(month)
        and (screen.revoked_at is None or timezone.localdate(screen.revoked_at) >= month)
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


def _school_lines(played: Sequence[SchoolPlayed], unwatched: Collection[UUID]) -> list[SchoolLine]:
    figures = dict.fromkeys(unwatched) | {each.school_id: each for each in played}
    names = dict(School.objects.filter(signage_id__in=figures).values_list("signage_id", "name"))
    lines = [SchoolLine(name=names.get(pk, str(pk)), played=each) for pk, each in figures.items()]
    return sorted(lines, key=lambda line: (-line.played.plays if line.played else 1, line.name))


def _by_school(rows: Sequence[DayPlayed]) -> list[SchoolPlayed]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.school_id].append(row)
    return [
        SchoolPlayed(
            school_id=school,
            days_played=len({row.day for row in its_rows if row.plays}),
            **_sum(its_rows).model_dump(),
        )
        for school, its_rows in grouped.items()
    ]


def _by_day(rows: Sequence[DayPlayed], month: date, today: date) -> list[Day]:
    plays = Counter[date]()
    for row in rows:
        plays[row.day] += row.plays
    days = (month + timedelta(days=offset) for offset in range(last_day(month).day))
    return [Day(day=day, plays=plays[day]) for day in days if day <= today or plays[day]]


def _sum(rows: Sequence[Played]) -> Played:
    return Played(plays=sum(row.plays for row in rows), seconds=sum(row.seconds for row in rows))


def ceiling(days: Sequence[Day]) -> int:
    """The least round number that holds every bar, and whose half is whole too."""
    most = max((day.plays for day in days), default=0)
    steps = (int(step * 10**power) for power in count() for step in (2, 4, 6, 8, 10))
    return next(step for step in steps if step >= most)
