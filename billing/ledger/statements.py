"""An advertiser's statement, in order, and what is owed by how long it has been overdue."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from django.db.models import BigIntegerField, CharField, Func, JSONField, Model, Q, QuerySet, Value
from django.db.models.functions import Cast, Coalesce
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.ledger.balances import with_account_balance, with_balance
from billing.ledger.unsettled import balances_by_customer, owed_invoices
from billing.models import CreditNote, DisputeMovement, Invoice, Refund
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
    return owed_invoices().filter(due_on__lt=today)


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


def age_of(due_on: date, *, today: date) -> Age:
    late = (today - due_on).days
    return next(age for age in AGES if age.most_days is None or late <= age.most_days)


class Ageing:
    """Every advertiser's amounts, read at once. `with_ageing` is quicker only for a few."""

    def __init__(self, *, today: date) -> None:
        names = (*(age.name for age in AGES), "overdue", "unallocated", "balance")
        self._columns: dict[str, Counter[str]] = {name: Counter() for name in names}
        for pk, amounts in balances_by_customer().items():
            customer = str(pk)
            for due_on, yen in amounts.items():
                name = age_of(due_on, today=today).name if due_on else "unallocated"
                self._columns[name][customer] += yen
                self._columns["balance"][customer] += yen if due_on else -yen
                if due_on and due_on < today:
                    self._columns["overdue"][customer] += yen

    def onto(self, advertisers: QuerySet[Any]) -> QuerySet[Any]:
        """Adds what `with_ageing` does, so that the database can sort and filter by it."""
        amounts = {name: _looked_up(column) for name, column in self._columns.items()}
        annotated: QuerySet[Any] = advertisers.annotate(**amounts)
        return annotated

    def totals(self, advertisers: QuerySet[Any]) -> dict[str, int]:
        ids = set(advertisers.order_by().values_list(Cast("pk", CharField()), flat=True))
        return {
            name: sum(yen for customer, yen in column.items() if customer in ids)
            for name, column in self._columns.items()
            if name != "overdue"
        }


def _looked_up(by_id: dict[str, int]) -> Coalesce:
    pair = (Value(by_id, JSONField()), Cast("pk", CharField()))
    found = Func(*pair, function="jsonb_extract_path", output_field=JSONField())
    return Coalesce(Cast(found, BigIntegerField()), 0, output_field=BigIntegerField())


def ageing_totals(advertisers: QuerySet[Any], *, today: date) -> dict[str, int]:
    """Each of `AGES`, `unallocated` and `balance`, over all these advertisers."""
    return Ageing(today=today).totals(advertisers)
