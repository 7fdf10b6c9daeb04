"""An advertiser's statement: everything that changed the balance, in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import accumulate

from django.db.models import Model
from django.utils.translation import gettext as _

from billing.models import CreditNote, DisputeMovement, Invoice, Refund
from billing.models.payments import MONEY_HAS_LEFT
from portal.models import Advertiser


@dataclass(frozen=True)
class Entry:
    """`yen` is positive when it adds to what the advertiser owes."""

    dated_on: date
    what: str
    record: Model
    yen: int


@dataclass(frozen=True)
class Statement:
    brought_forward: int
    rows: list[tuple[Entry, int]]  # Each with the balance after it.

    @property
    def balance(self) -> int:
        return self.rows[-1][1] if self.rows else self.brought_forward


def statement_of(
    advertiser: Advertiser, *, starts_on: date | None = None, ends_on: date | None = None
) -> Statement:
    first, last = starts_on or date.min, ends_on or date.max
    entries = sorted(_entries(advertiser), key=lambda entry: entry.dated_on)
    earlier = sum(entry.yen for entry in entries if entry.dated_on < first)
    shown = [entry for entry in entries if first <= entry.dated_on <= last]
    balances = (earlier + yen for yen in accumulate(entry.yen for entry in shown))
    return Statement(brought_forward=earlier, rows=list(zip(shown, balances, strict=True)))


def _entries(advertiser: Advertiser) -> Iterator[Entry]:
    """In the order that entries of one day are shown in."""
    for invoice in Invoice.objects.filter(advertiser=advertiser).order_by("created_at"):
        yield Entry(invoice.issued_on, _("Invoice"), invoice, invoice.total)
    for payment in advertiser.payments.order_by("created_at"):
        yield Entry(payment.received_on, _("Payment"), payment, -payment.yen)
    for note in CreditNote.objects.filter(advertiser=advertiser).order_by("created_at"):
        what = _("Return invoice (%(purpose)s)") % {"purpose": note.get_purpose_display()}
        yield Entry(note.issued_on, what, note, -note.total)
    refunds = Refund.objects.filter(payment__advertiser=advertiser, status__in=MONEY_HAS_LEFT)
    for refund in refunds.order_by("created_at"):
        yield Entry(refund.refunded_on, _("Refund"), refund, refund.yen)
    movements = DisputeMovement.objects.filter(dispute__payment__advertiser=advertiser)
    for movement in movements.exclude(yen=0).select_related("dispute"):
        what = _("Taken back in a dispute") if movement.yen < 0 else _("Returned after a dispute")
        yield Entry(movement.moved_on, what, movement.dispute, -movement.yen)
