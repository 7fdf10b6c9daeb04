"""The journal, worked out afresh from the documents and payments. Closed months are stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property

from billing.books.entries import Entry, Role, merged, money_entries
from billing.books.sales import Sales
from billing.invoicing.calendar import add_months, last_day
from billing.models import AccountNames, ClosedMonth

# Within a day, what is billed comes before what pays it.
_ORDER = (
    "opening",
    "invoice",
    "revenue",
    "payment",
    "fee",
    "return",
    "refund",
    "dispute",
    "payout",
)
# What the memo of a correction to a closed month starts with.
REVERSED, LATE = "取消", "遡及"


class Journal:
    def __init__(self) -> None:
        self.closings = list(ClosedMonth.objects.filter(reopened_at=None).order_by("month"))
        self.first_open = add_months(self.closings[-1].month, 1) if self.closings else date.min
        self.sales = Sales()
        self.fixed = [Entry.restored(each) for closing in self.closings for each in closing.entries]
        now = (each for each in (*self.sales.entries, *money_entries()) if each.postings)
        self.open = sorted(
            self._beyond_the_fixed(now),
            key=lambda e: (e.on, _ORDER.index(e.event), e.memo, e.code, e.key),
        )

    @cached_property
    def entries(self) -> list[Entry]:
        return self.fixed + self.open

    def of_month(self, month: date) -> list[Entry]:
        return [each for each in self.entries if month <= each.on <= last_day(month)]

    def balance(self, role: Role, *, before: date) -> int:
        return sum(each.total(role) for each in self.entries if each.on < before)

    def closing_of(self, month: date) -> ClosedMonth | None:
        return next((each for each in self.closings if each.month >= month), None)

    def names_for(self, month: date) -> dict[str, str]:
        closing = self.closing_of(month)
        return dict(closing.names) if closing else account_names()

    def _beyond_the_fixed(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """What has changed in a closed month is reversed, and said anew, in the first open one."""
        fixed: dict[str, list[Entry]] = defaultdict(list)
        for each in self.fixed:
            fixed[each.key].append(each)
        for each in entries:
            earlier = fixed.pop(each.key, [])
            if (
                each.on < self.first_open
                and merged(p for e in earlier for p in e.postings) == each.postings
            ):
                continue
            yield from self._reversed(earlier)
            is_late = each.on < self.first_open
            yield (
                replace(each, on=self.first_open, memo=f"{LATE}{_dated(each)}") if is_late else each
            )
        for earlier in fixed.values():
            yield from self._reversed(earlier)

    def _reversed(self, earlier: list[Entry]) -> Iterator[Entry]:
        if postings := merged(-posting for each in earlier for posting in each.postings):
            yield replace(
                earlier[0],
                on=self.first_open,
                memo=f"{REVERSED}{_dated(earlier[0])}",
                postings=postings,
            )


def _dated(entry: Entry) -> str:
    return f"{entry.on.month}/{entry.on.day} {entry.memo}"


def account_names() -> dict[str, str]:
    names = AccountNames.objects.first() or AccountNames()
    roles = [*(role.value for role in Role if role != Role.BROUGHT_IN), "bank_sub"]
    return {role: getattr(names, role) for role in roles}
