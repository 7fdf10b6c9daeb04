"""A price for a whole period, shared out over its days so that nothing is lost to rounding."""

from calendar import monthrange
from datetime import date, timedelta
from fractions import Fraction
from typing import NamedTuple


def _months_before(day: date) -> Fraction:
    """Whole months weigh the same, and a part month by its days."""
    return day.year * 12 + day.month + Fraction(day.day - 1, monthrange(day.year, day.month)[1])


def months_in(starts_on: date, ends_on: date) -> Fraction:
    return _months_before(ends_on + timedelta(days=1)) - _months_before(starts_on)


class TotalPrice(NamedTuple):
    yen: int
    starts_on: date
    ends_on: date

    def before(self, day: date) -> int:
        """For all the days before this one. Running totals are rounded, never the parts."""
        return self.yen * (_months_before(day) - _months_before(self.starts_on)) // self._months()

    def monthly(self) -> int:
        return self.yen // self._months()

    def _months(self) -> Fraction:
        return months_in(self.starts_on, self.ends_on)
