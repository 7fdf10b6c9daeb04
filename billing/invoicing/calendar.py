"""Calendar months, each held as its first day, and when an invoice is due.

That is at a month's end, on a day when banks are open.
"""

import re
import unicodedata
from calendar import SATURDAY
from datetime import date, timedelta

from django.utils.translation import gettext as _

from billing.models import Issuer
from billing.models.issuer import HolidayShift
from portal.schools.days import public_holidays

# A run catches up on every month before its own, so a mistyped year would bill decades at once.
MOST_MONTHS_AHEAD = 24


_NEW_YEAR_CLOSURE = {(12, 31), (1, 1), (1, 2), (1, 3)}


def add_months(day: date, count: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, 1)


def months_between(earlier: date, later: date) -> int:
    return (later.year - earlier.year) * 12 + later.month - earlier.month


def last_day(day: date) -> date:
    return add_months(day, 1) - timedelta(days=1)


def parse_month(text: str, *, today: date) -> date:
    """Read a month to bill, or raise ValueError with words for whoever typed it."""
    plain = unicodedata.normalize("NFKC", text).strip()
    found = re.fullmatch(r"(20[0-9]{2})[-/](0?[1-9]|1[0-2])", plain)
    if not found:
        raise ValueError(_("“%(text)s” is not a month such as 2027-04.") % {"text": text})
    month = date(int(found[1]), int(found[2]), 1)
    if months_between(today, month) > MOST_MONTHS_AHEAD:
        message = _("%(month)s is more than %(limit)d months ahead. Check the year.")
        raise ValueError(message % {"month": f"{month:%Y-%m}", "limit": MOST_MONTHS_AHEAD})
    return month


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
        or day in public_holidays(day.year)
    )


def _business_day(day: date, *, step: int) -> date:
    while is_bank_holiday(day):
        day += timedelta(days=step)
    return day
