"""What each status check means and what to do, at more length than an alert has room for."""

from django.utils.translation import gettext_lazy as _

from delivery.outbox.causes import ADMINISTRATOR, Cause

_ACCOUNTANT = _("An accountant")

# By the check's name. Billing's are named here too, as its records are in the menu.
ADVICE = {
    "worker_silent_seconds": Cause(
        _("No worker is running, so ads, mail and card payments wait."),
        _(
            "Read the end of the worker's log, mend what stopped it, and start it again. "
            "What it held is tried again once its lease ends, so nothing needs replaying."
        ),
        ADMINISTRATOR,
    ),
    "paused_destinations": Cause(
        _("A destination is paused."),
        _(
            "Open the destination, and follow the entry for its reason below. Its items wait "
            "without using up their attempts, and sending resumes when a probe gets through."
        ),
        ADMINISTRATOR,
    ),
    "dead_items": Cause(
        _("Outbox items have stopped and need a person."),
        _(
            "Open an item, and follow the entry for its reason below. Then replay it. "
            "Discard it only if it should never be carried out."
        ),
    ),
    "oldest_due_seconds": Cause(
        _("Outbox items have been due for a long time."),
        _("Check that a worker is running. If it is only busy, start another."),
        ADMINISTRATOR,
    ),
    "waiting_for_settings": Cause(
        _("Outbox items wait for a setting, which the alert names."),
        _("Set it, and restart Keiji. Nothing is lost meanwhile."),
        ADMINISTRATOR,
    ),
    "waiting_bookings": Cause(
        _("Bookings that wait for their school to be connected"),
        _("Run “Connect to the receiver” on those schools."),
    ),
    "open_findings": Cause(
        _("Reconciliation has open findings."),
        _(
            "Follow the next step on each finding. The next run closes those that are mended. "
            "Accept one, with a note, only if the difference is meant to stay."
        ),
        _("Their owners"),
    ),
    "failed_reconciliations": Cause(
        _("The last reconciliation failed."),
        _(
            "Open the run, mend the error that it shows, and run it again. "
            "Until then, having no findings proves nothing."
        ),
        ADMINISTRATOR,
    ),
    "daily_age_seconds": Cause(
        _("The daily run has not finished in the last day."),
        _("Run “keiji daily”, which catches up, and check its cron entry."),
        ADMINISTRATOR,
    ),
    "failed_daily_steps": Cause(
        _("A step of the daily run failed."),
        _(
            "Open the last daily run, mend what the step reports, and run “keiji daily” again. "
            "The other steps have run, and repeating them is safe."
        ),
        ADMINISTRATOR,
    ),
    "nobody_to_alert": Cause(
        _("Nobody would hear of an alert."),
        _("Add an alert recipient and set EMAIL_URL, or set SLACK_WEBHOOK_URL."),
        ADMINISTRATOR,
    ),
    "undelivered_alerts": Cause(
        _("Alerts that cannot go out"),
        _("Each says what it waits for. Mend that."),
        ADMINISTRATOR,
    ),
    "unanswered_disputes": Cause(
        _("Disputes that wait for our answer at Stripe"),
        _("Answer each in Stripe's dashboard before its deadline."),
        _ACCOUNTANT,
    ),
    "failed_refunds": Cause(
        _("Card refunds that failed, so the advertiser did not get the money"),
        _("Agree with the advertiser how to return it, and refund again."),
        _ACCOUNTANT,
    ),
    "unallocated_payments": Cause(
        _("Payments with a remainder to allocate or refund"),
        _("Put each remainder towards an invoice, or return it."),
        _ACCOUNTANT,
    ),
    "overdue_invoices": Cause(
        _("Overdue invoices"),
        _("Enter the transfers that came, and chase the rest."),
        _ACCOUNTANT,
    ),
}
