"""What a month's run would put on each advertiser's invoice. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from billing.documents.issuing import NewLine, problems_with
from billing.documents.tax import taxes_for, total_of
from billing.invoicing.calendar import add_months, last_day
from billing.invoicing.schedule import DueMonth, Schedule, schedules
from billing.models import Charge, Issuer
from portal.models import Advertiser, Contract

ADVERTISERS_PER_READ = 500


@dataclass
class Bill:
    advertiser: Advertiser
    month: date
    rounding: str
    months: list[DueMonth] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    repriced: list[tuple[DueMonth, int]] = field(default_factory=list)

    @cached_property
    def lines(self) -> list[NewLine]:
        return [
            *map(_fee_line, _unbroken_spans(self.months)),
            *map(_charge_line, self.charges),
        ]

    @cached_property
    def total(self) -> int:
        return total_of(taxes_for(self.lines, rounding=self.rounding))

    @cached_property
    def problems(self) -> list[str]:
        """Why this advertiser cannot be billed until a person acts."""
        if self.total <= 0:
            return []
        endless = {
            due.contract.code
            for due in self.months
            if due.contract.status == Contract.Status.ENDED and due.contract.ends_on is None
        }
        message = _("Contract %(code)s has ended but has no last day to bill to.")
        return [
            *problems_with(self.advertiser, lines=self.lines),
            *(message % {"code": code} for code in sorted(endless)),
        ]

    @property
    def warnings(self) -> list[str]:
        """What the accountant should know, though it stops nothing."""
        warnings = [_repriced(now, billed_yen) for now, billed_yen in self.repriced]
        if self.lines and self.total <= 0:
            warnings.append(
                _("Discounts leave nothing to pay, so everything waits for its next invoice.")
            )
        return warnings

    @property
    def is_ready(self) -> bool:
        return self.total > 0 and not self.problems


def preview_month(month: date, *, issuer: Issuer) -> Iterator[Bill]:
    """A bill for each advertiser with something to bill or to say, in order of code."""
    advertisers = Advertiser.objects.order_by("code")
    batch = list(advertisers[:ADVERTISERS_PER_READ])
    while batch:
        bills = draw_up(batch, month=month, issuer=issuer, charges=Charge.objects.all())
        yield from (bill for bill in bills if bill.lines or bill.repriced)
        batch = list(advertisers.filter(code__gt=batch[-1].code)[:ADVERTISERS_PER_READ])


def draw_up(
    advertisers: Sequence[Advertiser], *, month: date, issuer: Issuer, charges: QuerySet[Charge]
) -> list[Bill]:
    bills = {each.pk: Bill(each, month, issuer.rounding) for each in advertisers}
    for schedule in schedules(Contract.objects.filter(advertiser__in=bills).order_by("code")):
        _add_contract(bills[schedule.contract.advertiser_id], schedule)
    waiting = charges.filter(advertiser__in=bills, invoice=None, charged_on__lte=last_day(month))
    for charge in waiting.order_by("charged_on", "id"):
        bills[charge.advertiser_id].charges.append(charge)
    return list(bills.values())


def _add_contract(bill: Bill, schedule: Schedule) -> None:
    due = list(schedule.due_by(bill.month))
    bill.months += due
    # A contract that is extended late leaves a part month just before those it catches up on.
    first = due[0].month if due else bill.month
    bill.repriced += schedule.repriced_since(add_months(first, -1))


def _unbroken_spans(months: Sequence[DueMonth]) -> list[list[DueMonth]]:
    """A contract's months share a line, unless its period would then cover one that is not due."""
    spans: list[list[DueMonth]] = []
    follows = None
    for due in months:
        if (due.contract, due.month) != follows:
            spans.append([])
        spans[-1].append(due)
        follows = (due.contract, add_months(due.month, 1))
    return spans


def _fee_line(span: Sequence[DueMonth]) -> NewLine:
    first, last = span[0], span[-1]
    details = [f"契約 {first.contract.code}"]
    if len(span) > 1:
        details.append(f"{len(span)}か月分")
    details += [
        f"{due.month.month}月は日割 {due.ends_on.day - due.starts_on.day + 1}"
        f"/{last_day(due.month).day}日"
        for due in span
        if due.is_part
    ]
    return NewLine(
        description=f"広告掲載料 ({'、'.join(details)})",
        yen=sum(due.yen for due in span),
        starts_on=first.starts_on,
        ends_on=last.ends_on,
        contract=first.contract,
    )


def _charge_line(charge: Charge) -> NewLine:
    day = charge.charged_on
    return NewLine(description=charge.description, yen=charge.yen, starts_on=day, ends_on=day)


def _repriced(now: DueMonth, billed_yen: int) -> str:
    return _(
        "Contract %(code)s was billed ¥%(billed)s for %(month)s, but its terms now give ¥%(now)s. "
        "Settle the difference with a one-off charge or a return invoice, if you have not."
    ) % {
        "code": now.contract.code,
        "month": f"{now.month:%Y-%m}",
        "billed": f"{billed_yen:,}",
        "now": f"{now.yen:,}",
    }
