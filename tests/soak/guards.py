"""Takes one guard out of the running processes, to show that the checker notices."""

import random
from contextlib import nullcontext, suppress

import pgtrigger
from django.conf import settings

from billing.bank import booking, importing
from billing.models import Quote
from billing.quotes import issuing, offer
from delivery.mail import smtp
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing import handler, payload
from delivery.publishing.kimiterrace import handler as platform_handler
from delivery.publishing.kimiterrace import turns
from delivery.publishing.results import confirmed
from delivery.receiver.kimiterrace import refusals, storing
from delivery.receiver.verdicts import Holdings
from portal.sales import placements
from portal.schools import consent

RULES = {
    "answers": "billing.Quote:quote_answered_once",
    "seconds": "portal.RotationCheck:never_oversold",
}


def take_out(name):
    if name:
        globals()[f"_{name.replace('-', '_')}"]()


def drop_rule(name):
    """The part of a guard that is in the database."""
    if name in RULES:
        pgtrigger.uninstall(RULES[name])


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


def _repeats():
    """Every line of a statement is taken to be new."""
    guarded = importing._tell_apart
    importing._tell_apart = lambda lines, record, stored: guarded(lines, record, [])


def _imports():
    """An import has no lock and no transaction of its own."""
    importing.bookkeeping = nullcontext


def _matches():
    """A deposit is booked even if it has been already."""
    booking._require_waiting = lambda deposit: None


def _consent():
    """An ad goes to every school that it is booked at."""
    payload._SCHOOLS = payload._SCHOOLS.replace(payload._MAY_SHOW, "true")


def _old_pages():
    """An agreement undoes a refusal that its giver has not seen."""
    guarded = consent.record_answer

    def record_answer(school, seen, **options):
        latest = dict(school.consents.order_by("pk").values_list("creative", "pk"))
        return guarded(school, {each: latest.get(each, 0) for each in seen}, **options)

    consent.record_answer = record_answer


def _answers():
    """A quote can be declined whatever has become of it."""
    issuing.unanswered_quotes = Quote.objects.all


def _offers():
    """A quote stands although its contract's terms have changed."""
    guarded = offer._state
    offer._state = lambda quote, fingerprint, today: guarded(quote, quote.fingerprint, today)


def _lapses():
    """A contract is made active although its holds are gone."""
    placements.lapsed_holds = lambda contract, today: contract.placements.none()
    placements.is_booked = lambda contract: True


def _seconds():
    """A sale is made whether or not its seconds are free. All of this guard is in `RULES`."""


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
