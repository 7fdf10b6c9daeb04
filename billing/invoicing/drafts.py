"""What a month's run would put on each advertiser's invoice. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import groupby
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from billing.documents import wording
from billing.documents.issuing import NewLine, problems_with, unprintable
from billing.documents.tax import taxes_for, total_of
from billing.findings import unaccepted
from billing.invoicing.calendar import Dates, closing_of, invoice_dates, last_day
from billing.invoicing.charged import differences
from billing.invoicing.fee_lines import Airing, airings_of, fee_lines
from billing.invoicing.schedule import DueMonth, schedules
from billing.models import Charge, Issuer
from portal.formats.dates import months_text
from portal.models import Advertiser, Contract
from portal.models.advertisers import with_addresses
from portal.models.contracts import BillingTiming

ADVERTISERS_PER_READ = 500


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which of a customer's contracts to bill. A narrowed one makes no invoice of charges alone."""

    timing: str | None = None
    contract: UUID | None = None
    with_charges: bool = True

    def narrow(self, contracts: QuerySet[Contract]) -> QuerySet[Contract]:
        wanted = {"billing_timing": self.timing, "pk": self.contract}
        return contracts.filter(**{name: value for name, value in wanted.items() if value})


EVERYTHING = Scope()


@dataclass
class Bill:
    # Who pays, which may be an agency.
    advertiser: Advertiser
    month: date
    rounding: str
    months: list[DueMonth] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    repriced: list[tuple[DueMonth, int]] = field(default_factory=list)
    scope: Scope = EVERYTHING
    airings: dict[UUID, list[Airing]] = field(default_factory=dict)

    @cached_property
    def lines(self) -> list[NewLine]:
        return [*fee_lines(self.months, self.airings), *map(_charge_line, self.charges)]

    @property
    def contracts(self) -> list[Contract]:
        return list(dict.fromkeys(due.contract for due in self.months))

    @property
    def repriced_contracts(self) -> list[Contract]:
        return list(dict.fromkeys(now.contract for now, _billed in self.repriced))

    @property
    def subject(self) -> str:
        """The contracts' own, if they agree on one."""
        if not self.months:
            first, *others = self.charges
            return first.description[:190] + (" ほか" if others else "")
        own, *others_own = {contract.invoice_subject for contract in self.contracts}
        if own and not others_own:
            return own
        months = sorted(due.month for due in self.months)
        period = "〜".join(dict.fromkeys(map(wording.month, (months[0], months[-1]))))
        return f"広告掲載料（{period}分）{'ほか' if self.charges else ''}"

    @property
    def notes(self) -> list[str]:
        noted = [each for each in self.contracts if each.invoice_note]
        whose = (f"{each.advertiser.name}：" if each.billed_to_id else "" for each in noted)
        return list(
            dict.fromkeys(name + each.invoice_note for name, each in zip(whose, noted, strict=True))
        )

    def is_early(self, *, today: date) -> bool:
        """Whether it bills in arrears for a month that is not over."""
        if not self.months:
            return any(charge.charged_on > today for charge in self.charges)
        return any(_in_arrears(due) and last_day(due.month) >= today for due in self.months)

    def dates(self, *, issuer: Issuer, today: date, chosen: date | None = None) -> Dates:
        in_arrears = not self.months or any(map(_in_arrears, self.months))
        latest = max((due.month for due in self.months), default=self.month)
        is_all_closed = all(map(_in_arrears, self.months)) and all(
            charge.charged_on <= closing_of(latest, self.advertiser) for charge in self.charges
        )
        return invoice_dates(
            self.advertiser,
            in_arrears_for=(latest if is_all_closed else self.month) if in_arrears else None,
            issuer=issuer,
            today=today,
            chosen=chosen,
        )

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
            *(problem for each in self.contracts for problem in _unprintable_in(each)),
            *(message % {"code": code} for code in sorted(endless)),
        ]

    @property
    def warnings(self) -> list[str]:
        """What the accountant should know, though it stops nothing."""
        warnings = [
            _repriced(list(some))
            for _contract, some in groupby(self.repriced, lambda each: each[0].contract)
        ]
        if self.lines and self.total <= 0:
            warnings.append(
                _("Discounts leave nothing to pay, so everything waits for its next invoice.")
            )
        return warnings

    @property
    def is_ready(self) -> bool:
        return self.total > 0 and not self.problems


def preview_month(
    month: date,
    *,
    issuer: Issuer,
    scope: Scope = EVERYTHING,
    advertisers: QuerySet[Advertiser] | None = None,
    at_once: bool = False,
) -> Iterator[Bill]:
    """A bill for each customer with something to bill or to say, in order of code.

    Reading a few at a time saves memory. `at_once` is for a caller that keeps every bill anyway.
    """
    size = None if at_once else ADVERTISERS_PER_READ
    chosen = Advertiser.objects.all() if advertisers is None else advertisers
    customers = with_addresses(chosen).order_by("code")
    batch = list(customers[:size])
    while batch:
        bills = draw_up(
            batch, month=month, issuer=issuer, charges=Charge.objects.all(), scope=scope
        )
        yield from (bill for bill in bills if bill.lines or bill.repriced)
        batch = list(customers.filter(code__gt=batch[-1].code)[:size])


def draw_up(
    advertisers: Sequence[Advertiser],
    *,
    month: date,
    issuer: Issuer,
    charges: QuerySet[Charge],
    scope: Scope = EVERYTHING,
) -> list[Bill]:
    bills = {each.pk: Bill(each, month, issuer.rounding, scope=scope) for each in advertisers}
    paid_by_them = Q(billed_to__in=bills) | Q(billed_to=None, advertiser__in=bills)
    contracts = scope.narrow(Contract.objects.filter(paid_by_them))
    terms = list(schedules(contracts.select_related("advertiser").order_by("code")))
    for schedule in terms:
        bills[schedule.contract.payer_id].months += schedule.due_by(month)
    for each in unaccepted(differences(terms)):
        bills[each.agreed.contract.payer_id].repriced.append((each.agreed, each.billed))
    airings = airings_of({due.contract.pk for bill in bills.values() for due in bill.months})
    for bill in bills.values():
        bill.airings = {contract.pk: airings[contract.pk] for contract in bill.contracts}
    waiting = charges.filter(advertiser__in=bills, invoice=None)
    for charge in waiting.order_by("charged_on", "id") if scope.with_charges else ():
        bill = bills[charge.advertiser_id]
        is_wanted = bill.months or scope == EVERYTHING
        if is_wanted and charge.charged_on <= closing_of(month, bill.advertiser):
            bill.charges.append(charge)
    return list(bills.values())


def apart_where_early(bill: Bill, *, today: date) -> list[Bill]:
    """So that what is paid in advance can go out while the arrears wait for their month's end."""
    advance = [due for due in bill.months if not _in_arrears(due)]
    if not (advance and bill.is_early(today=today)):
        return [bill]
    arrears = Scope(timing=BillingTiming.ARREARS, with_charges=False)
    later = list(filter(_in_arrears, bill.months))
    return [
        replace(bill, months=advance, scope=Scope(timing=BillingTiming.ADVANCE)),
        replace(bill, months=later, scope=arrears, charges=[], repriced=[]),
    ]


def _in_arrears(due: DueMonth) -> bool:
    return due.contract.billing_timing == BillingTiming.ARREARS


def _unprintable_in(contract: Contract) -> list[str]:
    texts = (contract.order_number, contract.invoice_subject, contract.invoice_note)
    return unprintable("".join(texts), where=contract.code)


def _charge_line(charge: Charge) -> NewLine:
    day = charge.charged_on
    return NewLine(description=charge.description, yen=charge.yen, starts_on=day, ends_on=day)


def _repriced(changes: Sequence[tuple[DueMonth, int]]) -> str:
    return _(
        "Contract %(code)s was billed ¥%(billed)s for %(month)s, but its terms now give ¥%(now)s. "
        "Settle the difference on the contract's page."
    ) % {
        "code": changes[0][0].contract.code,
        "month": months_text(changes[0][0].month, changes[-1][0].month),
        "billed": f"{sum(billed for _now, billed in changes):,}",
        "now": f"{sum(now.yen for now, _billed in changes):,}",
    }
