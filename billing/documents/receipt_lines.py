"""What a receipt says the money was for, and how much of it is tax."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from django.db.models import Max, Min

from billing.documents.issuing import NewLine
from billing.documents.tax import RateTotal, split_inclusive, total_of
from billing.models import Invoice


def receipt_contents(
    *, yen: int, shares: Mapping[Invoice, int], rounding: str
) -> tuple[list[NewLine], list[RateTotal]]:
    """A line per invoice and rate, and one for any remainder. Tax is split out once per rate."""
    with_tax = [line for invoice, share in shares.items() for line in _paid_on(invoice, yen=share)]
    if remainder := yen - sum(shares.values()):
        with_tax.append(NewLine("広告掲載料 (前受分)", remainder))
    lines, taxes = [], []
    for rate in sorted({line.tax_rate for line in with_tax}, reverse=True):
        at_rate = [line for line in with_tax if line.tax_rate == rate]
        amounts = [line.yen for line in at_rate]
        taxes.append(split_inclusive(sum(amounts), rate=rate, rounding=rounding))
        before_tax = _in_proportion(taxes[-1]["subtotal"], to=amounts)
        lines += [replace(line, yen=part) for line, part in zip(at_rate, before_tax, strict=True)]
    return lines, taxes


def _paid_on(invoice: Invoice, *, yen: int) -> list[NewLine]:
    """Amounts with tax, divided between the invoice's rates as its total is."""
    rates = [part for part in invoice.taxes if total_of([part]) > 0]
    amounts = _in_proportion(yen, to=[total_of([part]) for part in rates])
    periods = invoice.lines.aggregate(first=Min("starts_on"), last=Max("ends_on"))
    description = f"広告掲載料 (請求書 {invoice.number})"
    return [
        NewLine(description, amount, part["rate"], periods["first"], periods["last"])
        for part, amount in zip(rates, amounts, strict=True)
        if amount
    ]


def _in_proportion(yen: int, *, to: Sequence[int]) -> list[int]:
    """Whole parts that add up to `yen`: running totals are rounded, not the parts."""
    whole = sum(to)
    marks = [yen * so_far // whole for so_far in accumulate(to, initial=0)]
    return [upper - lower for lower, upper in pairwise(marks)]
