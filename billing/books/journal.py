"""The journal, worked out afresh from the documents and payments. Closed months are stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

from billing.books.entries import Entry, Role, merged, money_entries
from billing.books.sales import Sales
from billing.books.settled import sources_beside
from billing.invoicing.calendar import add_months, last_day
from billing.models import AccountNames, ClosedMonth, Invoice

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
        # Left as they are stored: a page needs few of all the years' entries.
        self._fixed = [each for closing in self.closings for each in closing.entries]
        sources = sources_beside({each["key"] for each in self._fixed}, first_open=self.first_open)
        self._sales = Sales(sources.invoices)
        now = (*self._sales.entries, *money_entries(sources.payments))
        self.open = sorted(
            self._beyond_the_fixed((each for each in now if each.postings), sources.settled),
            key=lambda e: (e.on, _ORDER.index(e.event), e.memo, e.code, e.key),
        )

    def between(self, first: date, last: date) -> list[Entry]:
        since, until = first.isoformat(), last.isoformat()
        fixed = [Entry.restored(each) for each in self._fixed if since <= each["on"] <= until]
        return fixed + [each for each in self.open if first <= each.on <= last]

    def of_month(self, month: date) -> list[Entry]:
        return self.between(month, last_day(month))

    def balance(self, role: Role, *, before: date) -> int:
        day = before.isoformat()
        postings = (p for each in self._fixed if each["on"] < day for p in each["postings"])
        fixed: int = sum(yen for its_role, yen, *_tax in postings if its_role == role)
        return fixed + sum(each.total(role) for each in self.open if each.on < before)

    def deferred_on(self, day: date) -> int:
        """By the documents, not the entries. Settled ones matter only within the closed months."""
        sales = self._sales if day >= self.first_open else Sales(Invoice.objects.all())
        return sales.deferred_on(day)

    def closing_of(self, month: date) -> ClosedMonth | None:
        return next((each for each in self.closings if each.month >= month), None)

    def names_for(self, month: date) -> dict[str, str]:
        closing = self.closing_of(month)
        return dict(closing.names) if closing else account_names()

    def _beyond_the_fixed(self, entries: Iterable[Entry], settled: set[str]) -> Iterator[Entry]:
        """What has changed in a closed month is reversed, and said anew, in the first open one."""
        fixed: dict[str, list[Entry]] = defaultdict(list)
        for stored in self._fixed:
            if stored["key"].split(":")[1] not in settled:
                fixed[stored["key"]].append(Entry.restored(stored))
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
