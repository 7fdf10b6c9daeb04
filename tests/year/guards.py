"""Takes one guard out of the running Keiji, to show that the checker notices."""

from types import SimpleNamespace
from unittest.mock import patch

from django.conf import settings

from billing.bank import importing
from billing.bank.coverage import Coverage
from billing.bank.matching import Matcher
from billing.books import journal
from billing.invoicing.schedule import Schedule
from billing.mail import handlers
from billing.models import ClosedMonth
from billing.plays.underdelivery import reconciler
from delivery.publishing import payload
from portal.schools.days import Exceptions


def take_out(name):
    globals()[f"_{name.replace('-', '_')}"]()


def _consent():
    """An ad goes out whether or not its school has agreed."""
    payload._SCHOOLS = payload._SCHOOLS.replace(payload._MAY_SHOW, "true")


def _billed_elsewhere():
    """What the old system had billed is billed again."""
    Schedule._first_billable_day = lambda self: self.contract.starts_on


def _overlap():
    """A line that two statements share is two deposits."""
    guarded = importing._tell_apart
    importing._tell_apart = lambda lines, record, stored: guarded(lines, record, [])


def _closing():
    """A closed month's journal is worked out afresh."""

    def of_month(self, month):
        with patch.object(
            journal, "ClosedMonth", SimpleNamespace(objects=ClosedMonth.objects.none())
        ):
            return guarded(journal.Journal(), month)

    guarded, journal.Journal.of_month = journal.Journal.of_month, of_month


def _credits():
    """A dark day earns no credit."""
    reconciler.propose_credits = lambda shortfall: None


def _addressee():
    """A PDF is remembered by its kind, and not by its number."""
    guarded, kept = handlers._pdf_of, {}
    handlers._pdf_of = lambda document: kept.setdefault(document.kind, guarded(document))


def _bank():
    """Reminders do not wait for the bank's statement."""
    Coverage.knows_of = Coverage.is_recent = lambda self, day: True


def _breaks():
    """The schools' holidays count as school days."""
    Exceptions.on = lambda self, day: None


def _cron():
    """Nothing watches whether the daily run has run."""
    settings.STATUS_CHECKS = [each for each in settings.STATUS_CHECKS if "daily_age" not in each]


def _matching():
    """Every deposit waits for a person."""
    Matcher.certain = lambda self, deposit, **_: None
