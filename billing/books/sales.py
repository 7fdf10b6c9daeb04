"""The entries of invoices and return invoices. Revenue falls in the month of service.

What is billed ahead waits in 前受金, and what is billed late is accrued, so that an invoice's own
date moves only receivables.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from django.db.models import Prefetch, QuerySet

from billing.books.entries import Entry, Posting, Role, Tax, entry
from billing.invoicing.calendar import last_day
from billing.invoicing.schedule import schedules
from billing.models import BilledMonth, CreditNote, Document, Invoice, Line
from portal.models import Contract

Purpose = CreditNote.Purpose

# Not the issuer's setting: changing that must not restate the past.
LARGEST_BANK_FEE = 1_100
# Bounds the memory where no month was ever closed.
INVOICES_PER_READ = 5000
_UNREAD = ("issuer", "recipient")


class Piece(NamedTuple):
    """What a document says of one month of service. `yen` is before tax, and net of commission."""

    month: date
    rate: int
    yen: int
    commission: int = 0
    tax: int = 0

    @property
    def total(self) -> int:
        return self.yen + self.tax

    def __neg__(self) -> "Piece":
        return self._replace(yen=-self.yen, commission=-self.commission, tax=-self.tax)

    def earned(self, role: Role = Role.SALES, category: Tax = Tax.SALE) -> list[Posting]:
        """Revenue is gross, and the agency's share a cost."""
        its_tax = int(self.commission * self.rate / 100)
        kept = self.commission + its_tax
        sale, purchase = (category, Tax.PURCHASE) if self.rate else (Tax.NONE, Tax.NONE)
        return [
            Posting(role, -self.total - kept, sale, -self.tax - its_tax, self.rate),
            Posting(Role.COMMISSION, kept, purchase, its_tax, self.rate),
        ]


class Sales:
    """Reads each of these invoices once."""

    def __init__(self, invoices: QuerySet[Invoice]) -> None:
        self.entries: list[Entry] = []
        # Each piece that was billed or credited ahead, with its document's date.
        self._ahead: list[tuple[date, Piece]] = []
        notes = CreditNote.objects.filter(withdrawal=None).order_by("created_at")
        # Into lists: a related manager for each invoice would cost more than its entries do.
        notes = notes.defer(*_UNREAD).prefetch_related(Prefetch("lines", to_attr="own_lines"))
        invoices = invoices.defer(*_UNREAD).prefetch_related(
            "advertiser",
            Prefetch("lines", to_attr="own_lines"),
            Prefetch("billed_months", to_attr="own_months"),
            Prefetch("credit_notes", notes, to_attr="notes"),
        )
        for invoice in invoices.iterator(chunk_size=INVOICES_PER_READ):
            self.entries += self._of(invoice)

    def deferred_on(self, day: date) -> int:
        """What had been billed by this day, for months that begin after it."""
        return sum(
            piece.total for billed_on, piece in self._ahead if billed_on <= day < piece.month
        )

    def _of(self, invoice: Any) -> Iterator[Entry]:
        month_ends: dict[date, list[Posting]] = defaultdict(list)
        payer, is_opening = invoice.advertiser, invoice.kind == Document.Kind.OPENING

        def placed(pieces: Iterable[Piece], on: date) -> Iterator[Posting]:
            for piece in pieces:
                if is_opening:
                    yield Posting(Role.BROUGHT_IN, -piece.total)
                elif piece.month == on.replace(day=1):
                    yield from piece.earned()
                else:
                    role = Role.DEFERRED if piece.month > on else Role.ACCRUED
                    self._ahead += [(on, piece)] if piece.month > on else []
                    month_ends[piece.month] += [Posting(role, piece.total), *piece.earned()]
                    yield Posting(role, -piece.total)

        standing = _taxed(_sold(invoice), invoice)
        postings = [Posting(Role.RECEIVABLE, invoice.total), *placed(standing, invoice.issued_on)]
        yield entry(
            f"{invoice.kind}:{invoice.pk}", invoice.issued_on, f"請求 {invoice}", payer, postings
        )
        given_back: list[Posting] = []
        for note in invoice.notes:
            on = note.issued_on
            key, memo = f"return:{note.pk}", f"{_memo_of(note)} {note}"
            owed_less = [Posting(Role.RECEIVABLE, -note.total)]
            if note.purpose != Purpose.VOID:
                pieces = (
                    _given_up(note, standing)
                    if _is_bad_debt(note)
                    else _taxed(_credited(note, invoice), note)
                )
                ahead = [-piece for piece in pieces if piece.month > on and not is_opening]
                role = Role.FEES if _is_bank_fee(note) else Role.RETURNS
                past = [
                    p
                    for piece in pieces
                    if -piece not in ahead
                    for p in (-piece).earned(role, Tax.RETURN)
                ]
                standing, given_back = standing + ahead, given_back + past
                yield entry(key, on, memo, payer, [*placed(ahead, on), *past, *owed_less])
                continue
            # Apart, since only this half of the void of a balance brought in is exported.
            returned = sum(each.yen for each in given_back)
            restored = [*(-each for each in given_back), Posting(Role.RECEIVABLE, returned)]
            reversal = [*placed((-piece for piece in standing), on), *owed_less, -restored[-1]]
            yield entry(key, on, memo, payer, reversal)
            yield entry(f"{key}:returns", on, memo, payer, restored)
        for month, postings in month_ends.items():
            key = f"revenue:{invoice.pk}:{month:%Y-%m}"
            yield entry(key, last_day(month), f"{month.month}月分売上 {invoice}", payer, postings)


def _is_bank_fee(note: CreditNote) -> bool:
    return note.purpose == Purpose.WRITE_OFF and note.total <= LARGEST_BANK_FEE


def _is_bad_debt(note: CreditNote) -> bool:
    return note.purpose == Purpose.WRITE_OFF and not _is_bank_fee(note)


def _memo_of(note: CreditNote) -> str:
    if note.purpose == Purpose.VOID:
        return "請求取消"
    return "振込手数料" if _is_bank_fee(note) else "返還"


def _given_up(note: CreditNote, standing: Sequence[Piece]) -> list[Piece]:
    """A write-off takes the months still to come first, from the last. They were never earned."""
    pieces = []
    for part in note.taxes:
        left, rate = part["subtotal"], part["rate"]
        for month in sorted({p.month for p in standing if p.month > note.issued_on}, reverse=True):
            some = [p for p in standing if (p.month, p.rate) == (month, rate)]
            if (yen := min(left, net := sum(p.yen for p in some))) > 0:
                pieces.append(Piece(month, rate, yen, sum(p.commission for p in some) * yen // net))
                left -= yen
        pieces.append(Piece(note.issued_on.replace(day=1), rate, left))
    return _taxed(pieces, note)


def _months_of(line: Line, invoice: Any) -> list[BilledMonth]:
    first, last = (line.starts_on or date.max).replace(day=1), line.ends_on or date.min
    months = (each for each in invoice.own_months if each.contract_id == line.contract_id)
    return sorted(
        (each for each in months if first <= each.month <= last), key=lambda each: each.month
    )


def _sold(invoice: Any) -> Iterator[Piece]:
    for line in invoice.own_lines:
        months = _months_of(line, invoice)
        if months and sum(each.yen for each in months) == line.yen:
            yield from (
                Piece(each.month, line.tax_rate, each.yen, each.commission) for each in months
            )
        else:
            yield Piece(
                (line.starts_on or invoice.month).replace(day=1),
                line.tax_rate,
                line.yen,
                line.commission,
            )


def _credited(note: Any, invoice: Invoice) -> Iterator[Piece]:
    for line in note.own_lines:
        if not (months := _months_of(line, invoice)):
            yield Piece((line.starts_on or note.issued_on).replace(day=1), line.tax_rate, line.yen)
        for billed, yen in zip(months, _shared_out(line.yen, months), strict=True):
            yield Piece(billed.month, line.tax_rate, yen, yen * billed.commission // billed.yen)


def _shared_out(yen: int, months: Sequence[BilledMonth]) -> list[int]:
    """First to what was billed above today's terms, as after an early end, then in proportion."""
    if len(months) < 2:
        return [yen] * len(months)
    [terms] = schedules(Contract.objects.filter(pk=months[0].contract_id), drafts=True)
    over = [max(each.yen - terms.price(each.month).yen, 0) for each in months]
    first = _in_proportion(min(yen, sum(over)), over)
    rest = _in_proportion(
        yen - sum(first), [each.yen - n for each, n in zip(months, first, strict=True)]
    )
    return [a + b for a, b in zip(first, rest, strict=True)]


def _taxed(pieces: Iterable[Piece], document: Document) -> list[Piece]:
    """The document's own tax, shared out, so that its pieces add up to its total."""
    listed, taxed = list(pieces), []
    for part in document.taxes:
        at_rate = [piece for piece in listed if piece.rate == part["rate"]]
        shares = _in_proportion(part["tax"], [piece.yen for piece in at_rate])
        taxed += [piece._replace(tax=tax) for piece, tax in zip(at_rate, shares, strict=True)]
    return taxed


def _in_proportion(yen: int, weights: Sequence[int]) -> list[int]:
    """Whole parts that add up to `yen`: running totals are rounded, not the parts."""
    if not (whole := sum(weights)):
        return [yen, *[0] * len(weights)][: len(weights)]
    marks = [yen * so_far // whole for so_far in accumulate(weights, initial=0)]
    return [upper - lower for lower, upper in pairwise(marks)]
