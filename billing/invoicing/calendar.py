"""Calendar months, each held as its first day, and when an invoice is dated and due."""

import re
import unicodedata
from calendar import SATURDAY
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from billing.models import Issuer
from billing.models.issuer import HolidayShift
from portal.formats.dates import month_text
from portal.models import Advertiser
from portal.models.advertisers import MONTH_END
from portal.schools.days import public_holidays

# A run catches up on every month before its own, so a mistyped year would bill decades at once.
MOST_MONTHS_AHEAD = 24
MOST_DAYS_BACK, MOST_DAYS_AHEAD = 300, 62

_NEW_YEAR_CLOSURE = {(12, 31), (1, 1), (1, 2), (1, 3)}


@lru_cache(maxsize=4096)
def add_months(day: date, count: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, 1)


def months_between(earlier: date, later: date) -> int:
    return (later.year - earlier.year) * 12 + later.month - earlier.month


@lru_cache(maxsize=4096)
def last_day(day: date) -> date:
    return add_months(day, 1) - timedelta(days=1)


def next_year_end(day: date) -> date:
    """The 31 March that ends its school year."""
    return date(day.year + (day.month > 3), 3, 31)


def parse_month(text: str, *, today: date) -> date:
    """Read a month to bill, or raise ValueError with words for whoever typed it."""
    plain = unicodedata.normalize("NFKC", text).strip()
    found = re.fullmatch(r"(20[0-9]{2})[-/](0?[1-9]|1[0-2])", plain)
    if not found:
        raise ValueError(_("“%(text)s” is not a month such as 2027-04.") % {"text": text})
    month = date(int(found[1]), int(found[2]), 1)
    if months_between(today, month) > MOST_MONTHS_AHEAD:
        message = _("%(month)s is more than %(limit)d months ahead. Check the year.")
        raise ValueError(message % {"month": month_text(month), "limit": MOST_MONTHS_AHEAD})
    return month


def check_invoice_date(day: date, *, today: date) -> date:
    """Raises ValueError with words for whoever typed it."""
    if not -MOST_DAYS_BACK <= (day - today).days <= MOST_DAYS_AHEAD:
        message = _(
            "An invoice is dated at most %(back)d days back or %(ahead)d ahead. Check the year."
        )
        raise ValueError(message % {"back": MOST_DAYS_BACK, "ahead": MOST_DAYS_AHEAD})
    return day


def due_date(issued_on: date, *, issuer: Issuer) -> date:
    """For a customer with no terms of its own."""
    month_end = last_day(add_months(issued_on, issuer.months_to_pay))
    return _on_a_bank_day(month_end, issued_on=issued_on, issuer=issuer)


def closing_of(month: date, customer: Advertiser) -> date:
    return _day_in(month, customer.closing_day)


class Dates(NamedTuple):
    issued_on: date
    due_on: date


def invoice_dates(
    customer: Advertiser,
    *,
    in_arrears_for: date | None,
    issuer: Issuer,
    today: date,
    chosen: date | None = None,
) -> Dates:
    """In arrears, the time to pay counts from that month's closing. Otherwise from the next."""
    if not customer.has_terms:
        return Dates(chosen or today, due_date(chosen or today, issuer=issuer))
    if in_arrears_for:
        closing = closing_of(in_arrears_for, customer)
        issued_on = chosen or min(closing, today)
        if issued_on <= (due_on := _payment_day(closing, customer, issuer)):
            return Dates(issued_on, _on_a_bank_day(due_on, issued_on=issued_on, issuer=issuer))
    issued_on = chosen or today
    closings = (closing_of(add_months(issued_on, n), customer) for n in (0, 1))
    due_on = _payment_day(next(day for day in closings if day >= issued_on), customer, issuer)
    return Dates(issued_on, _on_a_bank_day(due_on, issued_on=issued_on, issuer=issuer))


def _payment_day(closing: date, customer: Advertiser, issuer: Issuer) -> date:
    months = issuer.months_to_pay if customer.payment_month is None else customer.payment_month
    days = (_day_in(add_months(closing, months + n), customer.payment_day) for n in (0, 1))
    return next(day for day in days if day >= closing)


def _day_in(month: date, day: int | None) -> date:
    return month.replace(day=min(day or MONTH_END, last_day(month).day))


def _on_a_bank_day(due_on: date, *, issued_on: date, issuer: Issuer) -> date:
    if issuer.holiday_shift == HolidayShift.EARLIER:
        earlier = _business_day(due_on, step=-1)
        # An invoice is never due before its own date.
        if earlier >= issued_on:
            return earlier
    return _business_day(due_on, step=1)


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
