"""A whole contract's figures to date, by month, for its renewal. Only its own placements count."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from billing.invoicing.calendar import add_months, last_day, months_between
from billing.plays.reports import figures
from billing.plays.reports.ads import ads_that_ran
from delivery.protocol import MAX_DAYS, DayPlayed, Played, ScreenContact
from delivery.publishing.transport import NotMeasuredError, Transport, open_transport
from portal.models import Contract


class MonthLine(BaseModel):
    month: date
    was_booked: bool
    played: Played | None
    schools_played: int


class ContractReport(figures.Figures):
    code: str
    starts_on: date
    # The contract's last day, or the day of reading if that is earlier.
    ends_on: date
    is_partial: bool
    months: list[MonthLine] = []

    @property
    def has_unmeasured_months(self) -> bool:
        return any(each.was_booked and each.played is None for each in self.months)


def read_contract_report(contract: Contract, *, now: datetime) -> ContractReport:
    """Raises RequestFailedError. Call it outside any transaction."""
    today = timezone.localdate(now)
    first, last = contract.starts_on, min(contract.ends_on or today, today)
    report = ContractReport(
        code=contract.code, starts_on=first, ends_on=last, is_partial=last == today, read_at=now
    )
    delivered = contract.placements.filter(publication__isnull=False).order_by("pk")
    placements = list(delivered.values_list("pk", flat=True))
    if first > today:
        report.unmeasured_because = _("The contract has not begun.")
    elif not placements:
        report.unmeasured_because = _("No ad of this contract's has been delivered.")
    else:
        bookings = figures.booked(first, last).filter(placement__contract=contract)
        schools = {school for _pk, school in figures.places(bookings)}
        with open_transport() as transport:
            try:
                rows = _read_plays(transport, placements, first=first, last=last)
            except NotMeasuredError as why:
                report.unmeasured_because = str(why)
                return report
            screens = figures.read_screens(transport, schools)
        _fill(report, contract, rows, screens)
    return report


def _read_plays(
    transport: Transport, placements: Sequence[UUID], *, first: date, last: date
) -> list[DayPlayed]:
    """In as many requests as the partner API's limit on days needs."""
    rows = []
    for offset in range(0, (last - first).days + 1, MAX_DAYS):
        since = first + timedelta(days=offset)
        until = min(since + timedelta(days=MAX_DAYS - 1), last)
        rows += transport.read_plays(first_day=since, last_day=until, placement_ids=placements)
    own = set(placements)
    return [row for row in rows if row.placement_id in own]


def _fill(
    report: ContractReport,
    contract: Contract,
    rows: Sequence[DayPlayed],
    screens: Sequence[ScreenContact],
) -> None:
    """Month by month, so that each says "not measured" where its own report would."""
    booked: set[tuple[UUID, UUID]] = set()
    counted: set[UUID] = set()
    for count in range(months_between(report.starts_on, report.ends_on) + 1):
        month = add_months(report.starts_on, count)
        first, last = max(month, report.starts_on), min(last_day(month), report.ends_on)
        places = figures.places(figures.booked(first, last).filter(placement__contract=contract))
        its_rows = [row for row in rows if first <= row.day <= last]
        sold = figures.sold_for(first, last).filter(placement__contract=contract)
        watched = {school for _pk, school in places} & figures.with_screens(screens, first, last)
        report.months.append(
            MonthLine(
                month=month,
                was_booked=bool(places or its_rows) or sold.exists(),
                played=figures.total(its_rows) if its_rows or watched else None,
                schools_played=len({row.school_id for row in its_rows if row.plays}),
            )
        )
        booked |= places
        counted |= watched | {row.school_id for row in its_rows}
    schools = {school for _pk, school in booked}
    report.schools = figures.school_lines(
        figures.by_school(rows), dark=counted, unwatched=schools - counted
    )
    report.ads = ads_that_ran(
        rows,
        uncounted={pk for pk, school in booked if school not in counted},
        first=report.starts_on,
        last=report.ends_on,
    )
    if counted:
        report.totals = figures.total(rows)
