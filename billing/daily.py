"""Billing's daily steps."""

from django.utils.translation import gettext as _

from billing.mail.queueing import send_reminders
from delivery.operations.daily import Day, Done
from delivery.operations.daily_steps import reconcile_subject


def reconcile_payments(day: Day) -> Done:
    return reconcile_subject("payments", day)


def reconcile_plays(day: Day) -> Done:
    return reconcile_subject("plays", day)


def remind(day: Day) -> Done:
    count = send_reminders(today=day.today)
    return Done(count, _("Reminders queued: %(count)d.") % {"count": count})
