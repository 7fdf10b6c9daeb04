"""Calendar months. A month is held as its first day."""

import re
import unicodedata
from datetime import date, timedelta

from django.utils.translation import gettext as _

# A run catches up on every month before its own, so a mistyped year would bill decades at once.
MOST_MONTHS_AHEAD = 24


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
