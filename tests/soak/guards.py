"""Takes one guard out of the running processes, to show that the checker notices."""

from contextlib import suppress

from django.conf import settings

from delivery.mail import smtp
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing import handler
from delivery.publishing.results import confirmed
from delivery.receiver.verdicts import Holdings


def take_out(name):
    if name:
        globals()[f"_{name}"]()


def _results():
    """A readable 200 counts as sent, whatever it says of the item."""

    def judge(payload, results, **_):
        return confirmed(payload)

    handler.judge = judge


def _revisions():
    """The receiver applies an item even if it holds a later one."""
    guarded = Holdings.judge

    def judge(self, item):
        self.revisions.clear()
        return guarded(self, item)

    Holdings.judge = judge


def _leases():
    """What a dead worker held is not claimed again."""
    settings.OUTBOX_LEASE_SECONDS = 86400.0


def _mail():
    """Mail fails silently."""
    guarded = smtp.submit

    def submit(*arguments, **options):
        with suppress(RequestFailedError, smtp.MailRefusedError):
            guarded(*arguments, **options)

    smtp.submit = submit


def _removals():
    """An item's removals stop with the rest of it."""
    handler.send_removals = lambda placement, payload, stopped, **_: stopped
