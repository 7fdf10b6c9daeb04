"""What a month of a contract was really charged, once its invoice's corrections are counted."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from uuid import UUID

from django.db.models import F

from billing.invoicing.schedule import Schedule, schedules
from billing.models import BilledMonth, CreditNote, CreditProposal, Line
from portal.models import Contract

# A contract and a month.
Key = tuple[UUID, date]


def charged_for(month: date, of: Sequence[Schedule]) -> dict[UUID, int]:
    """Before tax, by contract. A month that is not invoiced yet counts at its price."""
    corrected = _corrected_months(month, [schedule.contract.pk for schedule in of])
    charged = {}
    for schedule in of:
        price = schedule.price(month).yen
        billed = corrected.get((schedule.contract.pk, month), schedule.billed.get(month, price))
        charged[schedule.contract.pk] = min(price, billed)
    return charged


def _corrected_months(month: date, contracts: list[UUID]) -> dict[Key, int]:
    """What is left of each month on the corrected invoices that billed this one."""
    billed = BilledMonth.objects.filter(voided_by=None)
    invoices = billed.filter(contract__in=contracts, month=month).values("invoice")
    corrections = (
        Line.objects.filter(
            document__creditnote__original__in=invoices,
            document__creditnote__purpose=CreditNote.Purpose.CORRECTION,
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
    months, left = defaultdict(list), {}
    for each in billed.filter(invoice__in=corrected):
        months[each.invoice_id].append((each.contract_id, each.month))
        left[each.contract_id, each.month] = each.yen
    terms = {
        s.contract.pk: s for s in schedules(Contract.objects.filter(pk__in={c for c, _m in left}))
    }
    prices = {(c, m): terms[c].price(m).yen if c in terms else yen for (c, m), yen in left.items()}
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
