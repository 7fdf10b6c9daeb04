"""Revenue by month of service and by customer, before tax, as the journal has it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date

from billing.books.entries import Role
from billing.books.journal import Journal
from billing.invoicing.calendar import add_months, last_day, months_between

_REVENUE = (Role.SALES, Role.RETURNS)


@dataclass(frozen=True)
class Revenue:
    months: list[date]
    # Each customer's code, name and months, the largest first. Returns are taken off.
    customers: list[tuple[str, str, list[int]]]
    commission: list[int]

    @property
    def totals(self) -> list[int]:
        return [
            sum(yens[n] for _code, _name, yens in self.customers) for n in range(len(self.months))
        ]


def revenue_between(journal: Journal, first: date, last: date) -> Revenue:
    """Months still to come show what has been billed ahead for them."""
    months = [add_months(first, n) for n in range(months_between(first, last) + 1)]
    earned: dict[str, Counter[date]] = defaultdict(Counter)
    commission: Counter[date] = Counter()
    names = {}
    for entry in journal.between(first, last_day(last)):
        month = entry.on.replace(day=1)
        for posting in entry.postings:
            if posting.role in _REVENUE:
                earned[entry.code][month] -= posting.yen - posting.tax
                names[entry.code] = entry.customer
            elif posting.role == Role.COMMISSION:
                commission[month] += posting.yen - posting.tax
    rows = [(code, names[code], [by_month[m] for m in months]) for code, by_month in earned.items()]
    return Revenue(
        months,
        sorted(rows, key=lambda row: (-sum(row[2]), row[0])),
        [commission[m] for m in months],
    )
