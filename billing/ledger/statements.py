"""An advertiser's statement, in order, and what is owed by how long it has been overdue."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from django.db.models import Model, Q, QuerySet, Sum
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.ledger.balances import with_account_balance, with_balance, with_unallocated
from billing.models import CreditNote, DisputeMovement, Invoice, Payment, Refund
from billing.models.payments import MONEY_HAS_LEFT
from portal.db.queries import sum_of
from portal.models import Advertiser

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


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
        yield Entry(invoice.issued_on, invoice.get_kind_display(), invoice, invoice.total)
    for payment in advertiser.payments.filter(withdrawal=None).order_by("created_at"):
        yield Entry(payment.received_on, gettext("Payment"), payment, -payment.yen)
    notes = CreditNote.objects.filter(advertiser=advertiser, withdrawal=None)
    for note in notes.order_by("created_at"):
        what = gettext("Return invoice (%(purpose)s)") % {"purpose": note.get_purpose_display()}
        yield Entry(note.issued_on, what, note, -note.total)
    refunds = Refund.objects.filter(payment__advertiser=advertiser, status__in=MONEY_HAS_LEFT)
    for refund in refunds.order_by("created_at"):
        yield Entry(refund.refunded_on, gettext("Refund"), refund, refund.yen)
    movements = DisputeMovement.objects.filter(dispute__payment__advertiser=advertiser)
    for movement in movements.exclude(yen=0).select_related("dispute"):
        what = (
            gettext("Taken back in a dispute")
            if movement.yen < 0
            else gettext("Returned after a dispute")
        )
        yield Entry(movement.moved_on, what, movement.dispute, -movement.yen)


@dataclass(frozen=True)
class Age:
    """A range of days past the due date, both ends counted."""

    name: str
    label: "StrOrPromise"
    fewest_days: int | None
    most_days: int | None

    def matches(self, *, today: date) -> Q:
        bounds = {"due_on__lte": self.fewest_days, "due_on__gte": self.most_days}
        return Q(
            **{key: today - timedelta(days) for key, days in bounds.items() if days is not None}
        )


AGES = (
    Age("not_due", _("not yet due"), None, 0),
    Age("late_30", _("1–30 days"), 1, 30),
    Age("late_60", _("31–60 days"), 31, 60),
    Age("late_90", _("61–90 days"), 61, 90),
    Age("late_longer", _("over 90 days"), 91, None),
)


def overdue_invoices(*, today: date) -> QuerySet[Any]:
    return with_balance(Invoice.objects.filter(due_on__lt=today)).filter(outstanding__gt=0)


def with_ageing(advertisers: QuerySet[Any], *, today: date) -> QuerySet[Any]:
    """Adds each of `AGES` by its name, `overdue`, `unallocated` and `balance`."""
    invoices = with_balance(Invoice.objects.all())
    groups = {age.name: age.matches(today=today) for age in AGES} | {"overdue": Q(due_on__lt=today)}
    sums = {
        name: sum_of(invoices.filter(group), "outstanding", per="advertiser")
        for name, group in groups.items()
    }
    annotated: QuerySet[Any] = with_account_balance(advertisers).annotate(**sums)
    return annotated


def ageing_totals(advertisers: QuerySet[Any], *, today: date) -> dict[str, int]:
    """Each of `AGES`, `unallocated` and `balance`, over all these advertisers."""
    theirs = Q(advertiser__in=advertisers.values("pk"))
    totals = with_balance(Invoice.objects.filter(theirs)).aggregate(
        **{age.name: Sum("outstanding", filter=age.matches(today=today), default=0) for age in AGES}
    )
    payments = with_unallocated(Payment.objects.filter(theirs))
    held = payments.aggregate(held=Sum("unallocated", default=0))["held"]
    return totals | {"unallocated": held, "balance": sum(totals.values()) - held}
