"""Up to which day the bank is known, and which days no download has covered."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.invoicing.calendar import is_bank_holiday
from billing.models import BankStatement, Issuer
from portal.formats.dates import day_text
from portal.schools.days import each_day

_DAY = timedelta(days=1)


class Gap(NamedTuple):
    after: date
    before: date

    def __str__(self) -> str:
        return _(
            "The statements do not join up between %(after)s and %(before)s. Download "
            "those days too."
        ) % {"after": day_text(self.after), "before": day_text(self.before)}


def gaps_between(statements: Iterable[BankStatement]) -> Iterator[Gap]:
    """Balances decide where both have them. Otherwise any business day between two is missing."""
    last = None
    for each in sorted(statements, key=lambda each: (each.starts_on, each.ends_on)):
        if last and last.ends_on < each.starts_on and not _joins(last, each):
            yield Gap(last.ends_on, each.starts_on)
        if last is None or each.ends_on >= last.ends_on:
            last = each


def _gaps_within(statements: list[BankStatement]) -> Iterator[Gap]:
    """Each break in a file's balances, until a sound file covers its days."""
    sound = [each for each in statements if not each.breaks]
    for pair in (pair for each in statements for pair in each.breaks):
        gap = Gap(*map(date.fromisoformat, pair))
        if not any(each.starts_on <= gap.after and gap.before <= each.ends_on for each in sound):
            yield gap


def _joins(earlier: BankStatement, later: BankStatement) -> bool:
    is_other_account = (earlier.layout, earlier.account) != (later.layout, later.account)
    if None not in (earlier.closing_yen, later.opening_yen) and not is_other_account:
        return earlier.closing_yen == later.opening_yen
    return all(map(is_bank_holiday, each_day(earlier.ends_on + _DAY, later.starts_on - _DAY)))


class Coverage:
    """A date that staff set vouches for every day up to it."""

    def __init__(self) -> None:
        statements = list(BankStatement.objects.all())
        vouched = Issuer.objects.values_list("bank_known_through", flat=True).first() or date.min
        # No download knows of a day after its own.
        ends = [min(each.ends_on, timezone.localdate(each.created_at)) for each in statements]
        self.through = max([vouched, *ends])
        gaps = [gap for gap in gaps_between(statements) if gap.before - _DAY > vouched]
        within = (gap for gap in _gaps_within(statements) if gap.before > vouched)
        self.gaps = sorted({*gaps, *within})
        self._vouched = vouched
        self._first = min((each.starts_on for each in statements), default=date.max)

    @property
    def is_known(self) -> bool:
        return self.through > date.min

    def knows_of(self, due_on: date) -> bool:
        """From the due day through the day after, for a transfer sent late."""
        return self._vouched > due_on or self._first <= due_on < self.through

    def is_recent(self, today: date) -> bool:
        """Only one bank day is unseen, which no statement could have had before this morning."""
        unseen = each_day(max(self.through + _DAY, today - 31 * _DAY), today - _DAY)
        return sum(not is_bank_holiday(day) for day in unseen) <= 1

    def covers(self, first: date, last: date) -> bool:
        """Days on which banks are shut need no statement."""
        is_whole = not any(
            min(gap.after + _DAY, gap.before) <= last and gap.before >= first for gap in self.gaps
        )
        through = self.through if self._first <= last else self._vouched
        return is_whole and all(map(is_bank_holiday, each_day(max(through + _DAY, first), last)))
