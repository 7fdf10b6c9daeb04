"""Money that was paid on a void invoice goes to its replacement, in the commit that issues it."""

from dataclasses import dataclass, field
from datetime import date

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum

from billing.invoicing.credit_notes import write_off
from billing.invoicing.drafts import Bill
from billing.ledger.balances import with_unallocated
from billing.ledger.payments import allocate
from billing.ledger.transfers import SHORTFALL_REASON
from billing.models import BilledMonth, CreditNote, Invoice, Payment, Refund
from portal.db.queries import sum_of
from portal.models import User


@dataclass
class Carried:
    payments: dict[Payment, int] = field(default_factory=dict)
    # A bank fee that had been forgiven, and would otherwise be asked for now.
    written_off: int = 0


def to_carry_over(bill: Bill) -> Carried:
    """All that is unallocated, since a void invoice may have been paid after it was voided."""
    carried, owed = Carried(), bill.total
    if not (replaced := list(_voids_replaced_by(bill).values_list("original", flat=True))):
        return carried
    asked_back = Refund.objects.filter(status=Refund.Status.REQUESTED)
    payments = with_unallocated(bill.advertiser.payments.all()).annotate(
        asked_back=sum_of(asked_back, "yen", per="payment")
    )
    for payment in payments.filter(unallocated__gt=0).order_by("received_on", "created_at"):
        if (share := min(payment.unallocated - payment.asked_back, owed)) > 0:
            carried.payments[payment] = share
            owed -= share
    forgiven = CreditNote.objects.filter(
        original__in=replaced, purpose=CreditNote.Purpose.WRITE_OFF, withdrawal=None
    )
    if carried.payments:
        carried.written_off = min(owed, forgiven.aggregate(yen=Sum("total", default=0))["yen"])
    return carried


def carry_over(carried: Carried, *, to: Invoice, by: User | None, today: date) -> None:
    for payment, yen in carried.payments.items():
        allocate(payment, shares={to: yen}, by=by)
    if carried.written_off:
        write_off(to, yen_with_tax=carried.written_off, reason=SHORTFALL_REASON, by=by, today=today)


def _voids_replaced_by(bill: Bill) -> QuerySet[CreditNote]:
    """Those that freed one of its months, and any since the customer's last invoice."""
    freed = BilledMonth.objects.filter(
        voided_by=OuterRef("pk"),
        contract__in=bill.contracts,
        month__in={due.month for due in bill.months},
    )
    later = Invoice.objects.filter(
        advertiser=bill.advertiser, created_at__gt=OuterRef("created_at")
    )
    return CreditNote.objects.filter(
        Q(Exists(freed)) | ~Q(Exists(later)),
        advertiser=bill.advertiser,
        purpose=CreditNote.Purpose.VOID,
    )
