"""Closes a Checkout that is still open for more than its invoice now owes."""

from collections.abc import Sequence

from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.ledger.balances import outstanding
from billing.models import CheckoutSession, Invoice
from billing.models.stripe import SessionStatus
from billing.stripe import checkout
from billing.stripe.calls import StripeHandler
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.enqueue import enqueue
from delivery.outbox.handlers import Subject

CLOSE_KIND = "stripe_close"


def close_stale_checkouts(invoice: Invoice) -> None:
    """In the transaction that lowered what is owed."""
    now = timezone.now()
    for row in invoice.checkout_sessions.filter(status=SessionStatus.OPEN, expires_at__gt=now):
        queued = OutboxItem.objects.filter(kind=CLOSE_KIND, key=row.stripe_id)
        if row.yen > outstanding(invoice) and not queued.exists():
            enqueue(kind=CLOSE_KIND, key=row.stripe_id)


class CloseHandler(StripeHandler):
    kind = CLOSE_KIND
    label = _("Closing a card payment page")

    def call(self, item: OutboxItem) -> outcomes.Outcome:
        row = CheckoutSession.objects.get(stripe_id=item.key)
        if row.status != SessionStatus.OPEN:
            return outcomes.needless(gettext("It had already been paid, or had expired."))
        checkout.expire(row, now=timezone.now())
        return outcomes.sent(detail=row.stripe_id)

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        rows = CheckoutSession.objects.filter(stripe_id__in=[item.key for item in items])
        invoices = {row.stripe_id: row.invoice for row in rows.select_related("invoice")}
        return {item.pk: Subject(invoices[item.key]) for item in items if item.key in invoices}
