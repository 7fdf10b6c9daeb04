"""What is owed, by how long it has been overdue."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from django.db.models import Q, QuerySet, Sum
from django.utils.translation import gettext_lazy as _

from billing.balances import with_account_balance, with_balance, with_unallocated
from billing.models import Invoice, Payment
from portal.db.queries import sum_of

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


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
