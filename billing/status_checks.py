"""Money that needs a person."""

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.ledger.balances import with_unallocated
from billing.ledger.statements import overdue_invoices as overdue
from billing.models import Payment
from billing.stripe import attention
from delivery.operations.checks import Concern, Reading, status_check
from delivery.outbox.causes import Cause
from portal.console.display import Tone, list_url


@status_check("billing.view_dispute")
def unanswered_disputes() -> Reading:
    cause = Cause(
        _("Disputes that wait for our answer at Stripe"),
        _("Answer each in Stripe's dashboard before its deadline."),
    )
    url = list_url("billing_dispute", status__in=",".join(attention.NEEDS_RESPONSE))
    count = attention.unanswered_disputes().count()
    return Reading.of([Concern(cause=cause, count=count, url=url)])


@status_check("billing.view_refund")
def failed_refunds() -> Reading:
    cause = Cause(
        _("Card refunds that failed, so the advertiser did not get the money"),
        _("Agree with the advertiser how to return it, and refund again."),
    )
    url = list_url("billing_refund", status__exact="failed")
    count = attention.failed_refunds(today=timezone.localdate()).count()
    return Reading.of([Concern(cause=cause, count=count, url=url)])


@status_check("billing.view_payment", alerts=False)
def unallocated_payments() -> Reading:
    cause = Cause(
        _("Payments with a remainder to allocate or refund"),
        _("Put each remainder towards an invoice, or return it."),
    )
    url = list_url("billing_payment", remainder="yes")
    count = with_unallocated(Payment.objects.all()).exclude(unallocated=0).count()
    return Reading.of([Concern(cause=cause, count=count, url=url, tone=Tone.WARNING)])


@status_check("billing.view_invoice", "billing.view_payment", alerts=False)
def overdue_invoices() -> Reading:
    cause = Cause(_("Overdue invoices"), _("Enter the transfers that came, and chase the rest."))
    url = list_url("billing_account", standing="overdue")
    count = overdue(today=timezone.localdate()).count()
    return Reading.of([Concern(cause=cause, count=count, url=url, tone=Tone.WARNING)])
