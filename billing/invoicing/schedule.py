"""Which months of which contracts a run bills, for how much, and what an early end leaves."""

import copy
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from fractions import Fraction
from itertools import takewhile
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, F, Max, OuterRef, QuerySet
from django.db.models.functions import TruncMonth

from billing.invoicing.calendar import add_months, last_day, months_between
from billing.models import Adjustment, BilledMonth, CreditNote, Document
from portal.models import Contract, Fee
from portal.models.contracts import BillingCycle, BillingTiming
from portal.sales.contracts import shorten, total_price

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class DueMonth:
    contract: Contract
    month: date
    starts_on: date
    ends_on: date
    # What is billed, which for an agency is net of `commission`.
    yen: int
    commission: int = 0
    # Left out of `yen`: a difference that was charged for this month before its invoice was voided.
    charged_apart: int = 0

    @property
    def is_part(self) -> bool:
        return (self.starts_on, self.ends_on) != (self.month, last_day(self.month))


@dataclass(frozen=True)
class Schedule:
    """One contract's terms, with its fees and what has been billed under them."""

    contract: Contract
    fees: dict[date, int]
    billed: dict[date, int]
    # By month, what has since been charged or credited to settle a difference.
    adjusted: Counter[date] = field(default_factory=Counter)
    # For months that were billed to another payer than today's, the share that it kept.
    earlier_rates: dict[date, Fraction] = field(default_factory=dict)

    def due_by(self, run: date) -> Iterator[DueMonth]:
        """Each unbilled month that this run or an earlier one was to bill, except those at ¥0."""
        unbilled = (month for month in self._months() if month not in self.billed)
        left = None  # Most contracts have nothing due, and then need no pricing.
        for month in takewhile(lambda month: self._run_for(month) <= run, unbilled):
            left = self._left_of_total() if left is None else left
            if (due := self.price(month)).yen and left > 0:
                apart = self.adjusted[month] if self.adjusted[month] < due.yen else 0
                yield replace(due, yen=(yen := min(due.yen - apart, left)), charged_apart=apart)
                left -= yen

    def _months(self) -> Iterator[date]:
        month = self._first_billable_day().replace(day=1)
        while month <= self._last_billable_day():
            yield month
            month = add_months(month, 1)

    def _left_of_total(self) -> int:
        """A total price that was spread anew, as by an extension, is still billed only once."""
        if self.contract.total_yen is None:
            return sys.maxsize
        return sum(
            self.price(m).yen - self.billed.get(m, 0) - self.adjusted[m] for m in self._months()
        )

    def next_run(self) -> date | None:
        """The run that bills its first unbilled month."""
        due = next(self.due_by(date.max), None)
        return self._run_for(due.month) if due else None

    def as_sold(self) -> "Schedule":
        """What its months are worth, though it is a draft or some were billed elsewhere."""
        contract = copy.copy(self.contract)
        contract.status, contract.billed_through = Contract.Status.ACTIVE, None
        return Schedule(contract, fees=self.fees, billed={})

    def whole_period(self) -> list[DueMonth]:
        """Each month at today's terms. Only for a contract with a last day."""
        return [self.price(month) for month in self._months()]

    def charged(self, month: date) -> int:
        return self.billed[month] + self.adjusted[month]

    def repriced_since(self, since: date) -> Iterator[tuple[DueMonth, int]]:
        """Each billed month that today's terms price otherwise, with what it was billed at.

        A change that reaches further back than `since` is followed to its first month.
        """
        repriced = {
            month: (now, self.charged(month))
            for month in self.billed
            if (now := self.price(month)).yen != self.charged(month)
        }
        while since in repriced and add_months(since, -1) in repriced:
            since = add_months(since, -1)
        return (change for month, change in repriced.items() if month >= since)

    def _first_billable_day(self) -> date:
        contract = self.contract
        if contract.billed_through is None:
            return contract.starts_on
        return max(contract.starts_on, min(contract.billed_through, date.max - _DAY) + _DAY)

    def _last_billable_day(self) -> date:
        return self.contract.ends_on or date(2099, 12, 31)

    def _run_for(self, month: date) -> date:
        """The run that bills this month. Cycles count from the contract's first month."""
        first = self.contract.starts_on.replace(day=1)
        last = self._last_billable_day().replace(day=1)
        cycle = self.contract.billing_cycle
        if cycle != BillingCycle.ONCE:
            first = add_months(month, -(months_between(first, month) % cycle))
            last = min(last, add_months(first, cycle - 1))
        return first if self.contract.billing_timing == BillingTiming.ADVANCE else last

    def price(self, month: date) -> DueMonth:
        starts_on = max(month, self._first_billable_day())
        ends_on = min(last_day(month), self._last_billable_day())
        if ends_on < starts_on or self.contract.status == Contract.Status.DRAFT:
            before = after = 0
        elif total := total_price(self.contract):
            before, after = total.before(starts_on), total.before(ends_on + _DAY)
        else:
            before, after = 0, self._fees_for(starts_on, ends_on)
        rate = Fraction(self.contract.commission) / 100 if self.contract.commission else 0
        if month in self.earlier_rates:
            before, after, rate = 0, after - before, self.earlier_rates[month]
        commission = int(after * rate) - int(before * rate)
        net = after - before - commission
        return DueMonth(self.contract, month, starts_on, ends_on, net, commission)

    def _fees_for(self, starts_on: date, until: date) -> int:
        """Each fee times its days, over the days in the month, rounded down once."""
        yen_days = 0
        for applies_from, monthly_yen in sorted(self.fees.items(), reverse=True):
            since = max(applies_from, starts_on)
            if since <= until:
                yen_days += monthly_yen * ((until - since).days + 1)
                until = since - _DAY
        return yen_days // last_day(starts_on).day


def due_months(month: date, *, contracts: QuerySet[Contract] | None = None) -> Iterator[DueMonth]:
    """Stream the contract-months that are due by this month's run and have not been billed."""
    wanted = Contract.objects.all() if contracts is None else contracts
    for schedule in schedules(wanted.exclude(pk__in=_billed_in_full())):
        yield from schedule.due_by(month)


def _billed_in_full() -> QuerySet[Any]:
    """The ids of contracts whose every month is billed, as nearly all of earlier years' are."""
    first, last = "contract__starts_on", "contract__ends_on"
    within = BilledMonth.objects.filter(
        voided_by=None, month__range=(TruncMonth(first), F(last))
    ).order_by()
    months = (F(f"{last}__year") - F(f"{first}__year")) * 12
    months += F(f"{last}__month") - F(f"{first}__month") + 1
    counted = within.values("contract").alias(billed=Count("*"), months=Max(months))
    return counted.filter(billed=F("months"))


def schedules(contracts: QuerySet[Contract], *, drafts: bool = False) -> Iterator[Schedule]:
    """Read in one statement, so an edit of a contract and its fees is seen whole or not at all."""
    fees = Fee.objects.filter(contract=OuterRef("pk")).order_by("starts_on")
    billed = BilledMonth.objects.filter(contract=OuterRef("pk"), voided_by=None).order_by("month")
    # A void gives back all of an invoice, whatever had been credited on it.
    adjustments = (
        Adjustment.objects.filter(contract=OuterRef("pk"))
        .exclude(credit_note__original__credit_notes__purpose=CreditNote.Purpose.VOID)
        .order_by("pk")
    )
    its_payer = Document.objects.filter(pk=OuterRef("invoice")).order_by().values("advertiser")
    wanted = contracts if drafts else contracts.exclude(status=Contract.Status.DRAFT)
    rows: QuerySet[Any] = wanted.annotate(
        months_adjusted=ArraySubquery(adjustments.values("month")),
        yen_adjusted=ArraySubquery(adjustments.values("yen")),
        fee_days=ArraySubquery(fees.values("starts_on")),
        fee_yen=ArraySubquery(fees.values("monthly_yen")),
        commissions=ArraySubquery(billed.values("commission")),
        payers=ArraySubquery(billed.values(payer=its_payer)),
        months_billed=ArraySubquery(billed.values("month")),
        yen_billed=ArraySubquery(billed.values("yen")),
    )
    for contract in rows.iterator(chunk_size=1000):
        adjusted: Counter[date] = Counter()
        for month, yen in zip(contract.months_adjusted, contract.yen_adjusted, strict=True):
            adjusted[month] += yen
        yield Schedule(
            contract,
            fees=dict(zip(contract.fee_days, contract.fee_yen, strict=True)),
            billed=dict(zip(contract.months_billed, contract.yen_billed, strict=True)),
            adjusted=adjusted,
            earlier_rates={
                month: Fraction(commission, yen + commission)
                for month, yen, commission, payer in zip(
                    contract.months_billed,
                    contract.yen_billed,
                    contract.commissions,
                    contract.payers,
                    strict=True,
                )
                if payer != contract.payer_id
            },
        )


def sales_by_month(months: Sequence[date]) -> dict[date, int]:
    """What the agreed contracts bring in each month, whenever it is invoiced."""
    names = ("starts_on", "ends_on", "total_yen", "priced_through", "commission")
    fees = Fee.objects.filter(contract=OuterRef("pk")).order_by("starts_on")
    agreed = Contract.objects.exclude(status=Contract.Status.DRAFT).exclude(ends_on__lt=months[0])
    # Most contracts have the same terms, which are then priced once.
    alike = agreed.annotate(
        fee_days=ArraySubquery(fees.values("starts_on")),
        fee_yen=ArraySubquery(fees.values("monthly_yen")),
    ).values_list("fee_days", "fee_yen", *names)
    counts = Counter((tuple(zip(days, yen, strict=True)), *terms) for days, yen, *terms in alike)
    sales = dict.fromkeys(months, 0)
    for (own_fees, *terms), count in counts.items():
        contract = Contract(status=Contract.Status.ACTIVE, **dict(zip(names, terms, strict=True)))
        schedule = Schedule(contract, fees=dict(own_fees), billed={})
        for month in months:
            sales[month] += schedule.price(month).yen * count
    return sales


@dataclass(frozen=True)
class FinalBill:
    """Amounts are before tax."""

    to_bill: list[DueMonth]
    # Each month that was billed for days after the end, with the yen too many.
    overbilled: list[tuple[date, int]]

    @property
    def yen_to_bill(self) -> int:
        return sum(due.yen for due in self.to_bill)

    @property
    def yen_overbilled(self) -> int:
        return sum(yen for _month, yen in self.overbilled)


def final_bill(contract: Contract, *, last_day: date) -> FinalBill:
    """For a contract that is not a draft."""
    (present,) = schedules(Contract.objects.filter(pk=contract.pk))
    ended = copy.copy(present.contract)
    shorten(ended, last_day=last_day)
    schedule, last_month = replace(present, contract=ended), last_day.replace(day=1)
    return FinalBill(
        to_bill=list(schedule.due_by(last_month)),
        overbilled=[
            (now.month, billed - now.yen)
            for now, billed in schedule.repriced_since(last_month)
            if now.month >= last_month and billed > now.yen
        ],
    )
