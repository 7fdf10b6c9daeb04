"""Reminders for invoices that are overdue."""

from datetime import date, timedelta

from billing.balances import with_balance
from billing.mailing import REMINDER_MAIL, items_about
from billing.models import Invoice
from delivery.mail.sending import enqueue_mail
from portal.db.locks import bookkeeping

# The first leaves time to enter a transfer that was made on the due date.
DAYS_OVERDUE = (3, 14, 30, 60)


def send_reminders(*, today: date) -> int:
    """Queue the reminders that have fallen due, and return how many. Safe to repeat.

    After days without a run, an invoice gets only the latest of the reminders that it missed.
    """
    late = Invoice.objects.filter(due_on__lte=today - timedelta(days=DAYS_OVERDUE[0]))
    owed = with_balance(late).filter(outstanding__gt=0).only("due_on")
    return sum(_remind(invoice, today=today) for invoice in owed.iterator())


def _remind(invoice: Invoice, *, today: date) -> bool:
    days = max(days for days in DAYS_OVERDUE if days <= (today - invoice.due_on).days)
    with bookkeeping():
        if items_about(invoice, kinds=[REMINDER_MAIL]).filter(payload__days__gte=days).exists():
            return False
        enqueue_mail(kind=REMINDER_MAIL, key=f"{invoice.pk}.{days}", payload={"days": days})
    return True
