"""Billing's daily steps."""

from django.utils.translation import gettext as _

from billing.reminders import send_reminders
from delivery.daily.runner import Day, Done


def remind(day: Day) -> Done:
    count = send_reminders(today=day.today)
    return Done(count, _("Reminders queued: %(count)d.") % {"count": count})
