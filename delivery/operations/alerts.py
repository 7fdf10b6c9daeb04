"""One message when a cause appears, and one when it clears, through the outbox.

Mail and Slack are separate destinations, so each can report the other.
"""

import socket
import time
from dataclasses import dataclass, field
from datetime import date, datetime

from django.conf import settings
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from delivery.mail.sending import enqueue_mail
from delivery.models import Alert, AlertRecipient, Heartbeat
from delivery.operations.alert_handlers import ALERT_MAIL, ALERT_SLACK
from delivery.operations.checks import Concern, Result, run_checks
from delivery.operations.runbook import url_of_check
from delivery.outbox.enqueue import enqueue
from delivery.outbox.outcomes import RequestFailedError
from portal.db.locks import Lock, holding
from portal.db_errors import classify
from portal.formats.dates import moment_text

SLACK = "slack"
BEAT_SECONDS = 15.0
REVIEW_SECONDS = 60.0
ASK_SECONDS = 600.0


def review_alerts() -> int:
    """Bring the alerts in line with the checks. Returns how many messages were queued."""
    # Before the checks are read: an older reading must not undo what a newer one did.
    with holding(Lock.ALERTS):
        recipients = AlertRecipient.objects.filter(is_active=True)
        audience = list(recipients.values_list("email", flat=True))
        if settings.SLACK_WEBHOOK_URL:
            audience.append(SLACK)
        return sum(_review(result, audience) for result in run_checks(lambda check: check.alerts))


def _review(result: Result, audience: list[str]) -> int:
    name = result.check.name
    raised = {each.cause: each for each in Alert.objects.filter(check_name=name, cleared_at=None)}
    queued = 0
    for concern in result.concerns:
        alert = raised.pop(concern.key, None)
        if concern.alerts:
            alert = alert or Alert.objects.create(
                check_name=name, cause=concern.key, summary=str(concern.cause.summary)
            )
            if alert.summary != (summary := str(concern.cause.summary)):
                alert.summary = summary  # An outage may have become a refused key.
                alert.save(update_fields=["summary"])
            queued += _announce(alert, concern, audience)
    if result.count is not None:  # A check that failed has not shown that anything is gone.
        queued += sum(_clear(alert, audience) for alert in raised.values())
    return queued


def _announce(alert: Alert, concern: Concern, audience: list[str]) -> int:
    untold = [address for address in audience if address not in alert.addressed_to]
    lines = [
        _("Noticed: %(time)s") % {"time": _clock(alert.raised_at)},
        _("Who: %(who)s") % {"who": concern.cause.who},
        _("Next step: %(step)s") % {"step": concern.cause.next_step},
        settings.BASE_URL + concern.url,
        _("Runbook: %(url)s") % {"url": settings.BASE_URL + url_of_check(alert.check_name)},
    ]
    subject = _("[Keiji] %(summary)s") % {"summary": concern.headline}
    for address in untold:
        key = f"{alert.pk}.raised.{len(alert.addressed_to)}"
        _queue(address, key=key, subject=subject, body="\n".join(lines))
        alert.addressed_to.append(address)
    if untold:
        alert.save(update_fields=["addressed_to"])
    return len(untold)


def _clear(alert: Alert, audience: list[str]) -> int:
    alert.cleared_at = timezone.now()
    alert.save(update_fields=["cleared_at"])
    subject = _("[Keiji] Cleared: %(summary)s") % {"summary": alert.summary}
    # With both times, since a retry may bring this message in ahead of the first.
    times = {"raised": _clock(alert.raised_at), "cleared": _clock(alert.cleared_at)}
    body = _("Noticed at %(raised)s, and gone by %(cleared)s.") % times
    told = [address for address in alert.addressed_to if address in audience]
    for number, address in enumerate(told):
        _queue(address, key=f"{alert.pk}.cleared.{number}", subject=subject, body=body)
    return len(told)


def _queue(address: str, *, key: str, subject: str, body: str) -> None:
    if address == SLACK:
        enqueue(kind=ALERT_SLACK, key=key, payload={"text": f"{subject}\n{body}"})
    else:
        words = {"to": address, "subject": subject, "body": body}
        enqueue_mail(kind=ALERT_MAIL, key=key, payload=words)


def _clock(moment: datetime) -> str:
    return f"{moment_text(moment)} {timezone.localtime(moment):%Z}"


@dataclass
class Housekeeping:
    """What a worker does besides sending: show that it is alive, and review the alerts."""

    # False where this shares a thread with the lane of ads.
    asks_outside: bool = field(default=True, kw_only=True)
    _beat_at: float = 0.0
    # Not at once: a worker that has just started is about to mend much of what it would report.
    _review_at: float = field(default_factory=lambda: time.monotonic() + REVIEW_SECONDS)
    _ask_at: float = field(default_factory=lambda: time.monotonic() + 2 * REVIEW_SECONDS)

    def tick(self) -> None:
        """Costs nothing unless something has fallen due."""
        now = time.monotonic()
        if now >= self._beat_at:
            beat()
            self._beat_at = now + BEAT_SECONDS
        if self.asks_outside and now >= self._ask_at:
            self._ask_at = now + ASK_SECONDS
            ask_outside_questions(today=timezone.localdate())  # A lasting failure fails `daily`.
        if now >= self._review_at:
            self._review_at = now + REVIEW_SECONDS
            review_alerts()


def ask_outside_questions(*, today: date) -> list[str]:
    """Returns why any went unanswered."""
    failures = []
    for path in settings.OUTSIDE_QUESTIONS:
        try:
            import_string(path)(today=today)
        except RequestFailedError as failure:
            failures.append(failure.detail)
        except Exception as error:  # noqa: BLE001 (a side question must not end the worker)
            failures.append(classify(error).message)
    return failures


def beat() -> None:
    Heartbeat.objects.update_or_create(host=socket.gethostname(), defaults={"seen_at": Now()})
