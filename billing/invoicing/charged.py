"""What a month of a contract was really charged, and where that is not what its terms now give."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import F, QuerySet

from billing.invoicing.schedule import DueMonth, Schedule, schedules
from billing.models import BilledMonth, CreditNote, CreditProposal, Line
from portal.models import Contract

# A contract and a month.
Key = tuple[UUID, date]


@dataclass(frozen=True)
class Difference:
    agreed: DueMonth
    billed: int

    @property
    def yen(self) -> int:
        """Positive where too little was billed."""
        return self.agreed.yen - self.billed


def charged_for(month: date, of: Sequence[Schedule]) -> dict[UUID, int]:
    """Before tax, by contract. A month that is not invoiced yet counts at its price."""
    contracts = [schedule.contract.pk for schedule in of]
    corrected = _corrected_months(BilledMonth.objects.filter(contract__in=contracts, month=month))
    charged = {}
    for schedule in of:
        price = schedule.price(month).yen
        billed = schedule.charged(month) if month in schedule.billed else price
        charged[schedule.contract.pk] = min(
            price, corrected.get((schedule.contract.pk, month), billed)
        )
    return charged


def differences(of: Iterable[Schedule]) -> list[Difference]:
    """A correction settles what was billed too much. Beyond that it is goodwill, and no debt."""
    repriced = [change for schedule in of for change in schedule.repriced_since(date.min)]
    overbilled = {now.contract.pk for now, billed in repriced if billed > now.yen}
    corrected = _corrected_months(BilledMonth.objects.filter(contract__in=overbilled))
    found = []
    for now, billed in repriced:
        left = corrected.get((now.contract.pk, now.month), billed)
        if billed < now.yen or left > now.yen:
            found.append(Difference(now, billed if billed < now.yen else left))
    return found


def differences_of(contract: Contract) -> list[Difference]:
    return differences(schedules(Contract.objects.filter(pk=contract.pk), drafts=True))


def _corrected_months(wanted: QuerySet[BilledMonth]) -> dict[Key, int]:
    """What is left of each month on the corrected invoices that billed these."""
    corrections = (
        Line.objects.filter(
            document__creditnote__original__in=wanted.filter(voided_by=None).values("invoice"),
            document__creditnote__purpose=CreditNote.Purpose.CORRECTION,
            document__creditnote__adjustments=None,
        )
        .exclude(
            document__in=CreditProposal.objects.exclude(credit_note=None).values("credit_note")
        )
        .annotate(invoice_id=F("document__creditnote__original"))
        .order_by("pk")
    )
    if not (lines := list(corrections)):
        return {}
    corrected = {line.invoice_id for line in lines}
    billed = BilledMonth.objects.filter(voided_by=None, invoice__in=corrected)
    contracts = Contract.objects.filter(pk__in=billed.values("contract"))
    terms = {each.contract.pk: each for each in schedules(contracts, drafts=True)}
    months, left, prices = defaultdict(list), {}, {}
    for each in billed:
        key, schedule = (each.contract_id, each.month), terms[each.contract_id]
        months[each.invoice_id].append(key)
        left[key] = each.yen + schedule.adjusted[each.month]
        prices[key] = schedule.price(each.month).yen
    one_offs = Line.objects.filter(document__in=corrected, contract=None)
    of_charges = set(one_offs.values_list("document", "description"))
    for line in lines:
        if line.contract_id or (line.invoice_id, line.description) not in of_charges:
            covered = [key for key in months[line.invoice_id] if _covers(line, key)]
            _take_off(line.yen, sorted(covered), left=left, prices=prices)
    return left


def _covers(line: Line, key: Key) -> bool:
    contract, month = key
    first, last = (line.starts_on or date.min).replace(day=1), line.ends_on or date.max
    return line.contract_id in (None, contract) and first <= month <= last


def _take_off(yen: int, months: list[Key], *, left: dict[Key, int], prices: dict[Key, int]) -> None:
    """First from what was billed above today's terms, as after an early end, then in proportion."""
    for key in months:
        excess = min(yen, max(left[key] - prices[key], 0))
        left[key] -= excess
        yen -= excess
    if in_all := sum(left[key] for key in months):
        for key in months:
            left[key] = left[key] * max(in_all - yen, 0) // in_all
