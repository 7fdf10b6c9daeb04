"""Consumption tax, which is rounded once per document per rate and never per line."""

from collections import Counter
from collections.abc import Iterable
from typing import Protocol, TypedDict

from billing.models.issuer import Rounding


class RateTotal(TypedDict):
    rate: int
    subtotal: int
    tax: int


class Taxable(Protocol):
    @property
    def yen(self) -> int: ...

    @property
    def tax_rate(self) -> int: ...


def taxes_for(lines: Iterable[Taxable], *, rounding: str) -> list[RateTotal]:
    """The subtotal and the tax at each rate, highest rate first."""
    subtotals: Counter[int] = Counter()
    for line in lines:
        subtotals[line.tax_rate] += line.yen
    return [
        RateTotal(rate=rate, subtotal=yen, tax=_divide(yen * rate, 100, rounding=rounding))
        for rate, yen in sorted(subtotals.items(), reverse=True)
    ]


def split_inclusive(yen_with_tax: int, *, rate: int, rounding: str) -> RateTotal:
    """Split an amount that includes tax. The two parts always add up to it."""
    tax = _divide(yen_with_tax * rate, 100 + rate, rounding=rounding)
    return RateTotal(rate=rate, subtotal=yen_with_tax - tax, tax=tax)


def total_of(taxes: Iterable[RateTotal]) -> int:
    return sum(part["subtotal"] + part["tax"] for part in taxes)


def _divide(amount: int, divisor: int, *, rounding: str) -> int:
    """Round by size, so that a discount carries the same tax as the charge it cancels."""
    carry = {Rounding.DOWN: 0, Rounding.NEAREST: divisor // 2, Rounding.UP: divisor - 1}
    size = (abs(amount) + carry[Rounding(rounding)]) // divisor
    return size if amount >= 0 else -size
