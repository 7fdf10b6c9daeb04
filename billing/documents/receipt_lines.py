"""What a receipt says the money was for. It shows no tax: the invoice is the tax document."""

from collections.abc import Mapping

from django.utils.text import Truncator

from billing.documents.issuing import NewLine
from billing.documents.tax import RateTotal
from billing.models import Invoice

_MOST_NAMED = 3


def receipt_contents(
    *, yen: int, shares: Mapping[Invoice, int], rounding: str = ""
) -> tuple[list[NewLine], list[RateTotal]]:
    """A line per invoice, and one for any remainder. Nothing is rounded, whatever `rounding` is."""
    lines = [_paid_on(invoice, yen=share) for invoice, share in shares.items()]
    if remainder := yen - sum(shares.values()):
        lines.append(NewLine("お預り金 (請求書に充当していない分)", remainder, tax_rate=0))
    return lines, [RateTotal(rate=0, subtotal=yen, tax=0)]


def _paid_on(invoice: Invoice, *, yen: int) -> NewLine:
    sold = [line for line in invoice.lines.all() if line.yen > 0]
    names = list(dict.fromkeys("広告掲載料" if e.contract_id else e.description for e in sold))
    what = "、".join(Truncator(name).chars(60) for name in names[:_MOST_NAMED])
    days = [day for line in sold for day in (line.starts_on, line.ends_on) if day]
    return NewLine(
        f"{what}{'ほか' if names[_MOST_NAMED:] else ''} (請求書 {invoice.number})",
        yen,
        tax_rate=0,
        starts_on=min(days, default=invoice.issued_on),
        ends_on=max(days, default=invoice.issued_on),
    )
