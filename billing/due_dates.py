"""When an invoice is due: at a month's end, on a day when banks are open."""

from calendar import SATURDAY
from datetime import date, timedelta
from functools import cache

from billing.models import Issuer
from billing.models.issuer import HolidayShift
from billing.months import add_months, last_day

_NEW_YEAR_CLOSURE = {(12, 31), (1, 1), (1, 2), (1, 3)}


def due_date(issued_on: date, *, issuer: Issuer) -> date:
    month_end = last_day(add_months(issued_on, issuer.months_to_pay))
    if issuer.holiday_shift == HolidayShift.EARLIER:
        earlier = _business_day(month_end, step=-1)
        # An invoice is never overdue on the day that it is issued.
        if earlier >= issued_on:
            return earlier
    return _business_day(month_end, step=1)


def is_bank_holiday(day: date) -> bool:
    return (
        day.weekday() >= SATURDAY
        or (day.month, day.day) in _NEW_YEAR_CLOSURE
        or day in _public_holidays(day.year)
    )


def _business_day(day: date, *, step: int) -> date:
    while is_bank_holiday(day):
        day += timedelta(days=step)
    return day


@cache
def _public_holidays(year: int) -> frozenset[date]:
    import holidays  # noqa: PLC0415 - slow to import, and most commands never need it

    return frozenset(holidays.country_holidays("JP", years=year))
