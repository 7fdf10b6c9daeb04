"""Takes one guard out of the running processes, to show that the checker notices."""

import random
from contextlib import suppress

from django.conf import settings

from delivery.mail import smtp
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing import handler, payload
from delivery.publishing.kimiterrace import handler as platform_handler
from delivery.publishing.kimiterrace import turns
from delivery.publishing.results import confirmed
from delivery.receiver.kimiterrace import refusals, storing
from delivery.receiver.verdicts import Holdings


def take_out(name):
    if name:
        globals()[f"_{name.replace('-', '_')}"]()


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


def _turns():
    """A placement's turn is given even while another worker has it."""
    turns._TAKE = turns._TAKE.replace("WHERE", "WHERE true OR")


def _follow_ups():
    """A request that got no answer is taken never to land."""
    turns.FOLLOW_UPS = ()


def _counts():
    """A readable 200 counts as sent, however many ads it says were stored."""
    platform_handler._miscount = lambda *arguments: None


def _lookups():
    """Now and then a lookup of schools fails, and what it had read so far is sent."""
    guarded = payload._schools

    def schools(ids):
        most = 1 if random.random() < 0.1 else None
        return {key: dict(list(found.items())[:most]) for key, found in guarded(ids).items()}

    payload._schools = schools


def _order():
    """A request is stored even if one that arrived after it has been."""
    storing._refuse_if_overtaken = lambda *arguments, **options: None


def _findings():
    """Schools are removed by absence, and nobody is told."""
    refusals.tell_staff = lambda placement_ids: None
