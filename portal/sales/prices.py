"""A price for a whole period, shared out over its days so that nothing is lost to rounding."""

from calendar import monthrange
from datetime import date, timedelta
from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import NamedTuple

# A day of any month is a whole number of these. Fractions would cost ten times as much.
_PARTS_A_MONTH = lcm(28, 29, 30, 31)


@lru_cache(maxsize=1024)
def _parts_before(day: date) -> int:
    """Whole months weigh the same, and a part month by its days."""
    a_day = _PARTS_A_MONTH // monthrange(day.year, day.month)[1]
    return (day.year * 12 + day.month) * _PARTS_A_MONTH + (day.day - 1) * a_day


def _parts_in(starts_on: date, ends_on: date) -> int:
    return _parts_before(ends_on + timedelta(days=1)) - _parts_before(starts_on)


def months_in(starts_on: date, ends_on: date) -> Fraction:
    return Fraction(_parts_in(starts_on, ends_on), _PARTS_A_MONTH)


class TotalPrice(NamedTuple):
    yen: int
    starts_on: date
    ends_on: date

    def before(self, day: date) -> int:
        """For all the days before this one. Running totals are rounded, never the parts."""
        so_far = _parts_before(day) - _parts_before(self.starts_on)
        return self.yen * so_far // _parts_in(self.starts_on, self.ends_on)

    def monthly(self) -> int:
        return self.yen // months_in(self.starts_on, self.ends_on)
