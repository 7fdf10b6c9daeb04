"""One message when a cause appears, and one when it clears, through the outbox.

Mail and Slack are separate destinations, so each can report the other.
"""

import html
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from delivery.mail.sending import PlainMailHandler, enqueue_mail
from delivery.models import Alert, AlertRecipient, Heartbeat, OutboxItem
from delivery.operations.checks import Concern, Result, run_checks
from delivery.operations.runbook import url_of_check
from delivery.outbox import outcomes
from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.outbox.enqueue import enqueue
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.transport.base import read_retry_after, redact
from portal.db.locks import Lock, holding

if TYPE_CHECKING:
    import httpx


ALERT_MAIL = "alert_mail"
ALERT_SLACK = "alert_slack"
SLACK = "slack"


BEAT_SECONDS = 15.0
REVIEW_SECONDS = 60.0


TIMEOUT_SECONDS = 10.0
EXCERPT_LENGTH = 200

_WEBHOOK_GONE = Cause(
    _("Slack no longer takes messages at this webhook."),
    _("Make a new incoming webhook, put it in SLACK_WEBHOOK_URL, and restart Keiji."),
    ADMINISTRATOR,
)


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
            queued += _announce(alert, concern, audience)
    if result.count is not None:  # A check that failed has not shown that anything is gone.
        queued += sum(_clear(alert, audience) for alert in raised.values())
    return queued


def _announce(alert: Alert, concern: Concern, audience: list[str]) -> int:
    untold = [address for address in audience if address not in alert.addressed_to]
    lines = [
        gettext("Noticed: %(time)s") % {"time": _clock(alert.raised_at)},
        gettext("Who: %(who)s") % {"who": concern.cause.who},
        gettext("Next step: %(step)s") % {"step": concern.cause.next_step},
        settings.BASE_URL + concern.url,
        gettext("Runbook: %(url)s") % {"url": settings.BASE_URL + url_of_check(alert.check_name)},
    ]
    subject = gettext("[Keiji] %(summary)s") % {"summary": concern.headline}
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
    subject = gettext("[Keiji] Cleared: %(summary)s") % {"summary": alert.summary}
    # With both times, since a retry may bring this message in ahead of the first.
    times = {"raised": _clock(alert.raised_at), "cleared": _clock(alert.cleared_at)}
    body = gettext("Noticed at %(raised)s, and gone by %(cleared)s.") % times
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
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M %Z}"


@dataclass
class Housekeeping:
    """What a worker does between batches: show that it is alive, and review the alerts."""

    _beat_at: float = 0.0
    # Not at once: a worker that has just started is about to mend much of what it would report.
    _review_at: float = field(default_factory=lambda: time.monotonic() + REVIEW_SECONDS)

    def tick(self) -> None:
        """Costs nothing unless something has fallen due."""
        now = time.monotonic()
        if now >= self._beat_at:
            beat()
            self._beat_at = now + BEAT_SECONDS
        if now >= self._review_at:
            self._review_at = now + REVIEW_SECONDS
            review_alerts()


def beat() -> None:
    Heartbeat.objects.update_or_create(host=socket.gethostname(), defaults={"seen_at": Now()})


class AlertMailHandler(PlainMailHandler):
    kind = ALERT_MAIL
    label = _("Alert by mail")

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        return _alerts_of(items)


class SlackHandler(Handler):
    kind = ALERT_SLACK
    label = _("Alert on Slack")
    destination = "slack"
    destination_label = _("Slack")

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            text = item.payload["text"]
            # Slack reads <…> as a link or a mention, and decodes only these three entities.
            answer = _post({"text": html.escape(text, quote=False), "mrkdwn": False})
            if not _is_accepted(answer):
                raise _refusal(answer)
            yield item, outcomes.sent(request=text)

    def probe(self) -> None:
        """A webhook that works refuses an empty message with a 400, and posts nothing."""
        answer = _post({})
        if answer.status_code != HTTPStatus.BAD_REQUEST and not _is_accepted(answer):
            raise _refusal(answer)

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        return _alerts_of(items)

    def missing_setting(self) -> str | None:
        return None if settings.SLACK_WEBHOOK_URL else "SLACK_WEBHOOK_URL"

    def causes(self) -> dict[str, Cause]:
        return dict.fromkeys(("http_403", "http_404", "http_410"), _WEBHOOK_GONE)


def _alerts_of(items: Sequence[OutboxItem]) -> dict[int, Subject]:
    ids = {item.pk: int(item.key.partition(".")[0]) for item in items}
    alerts = Alert.objects.in_bulk(ids.values())
    return {item: Subject(alerts[alert]) for item, alert in ids.items() if alert in alerts}


def _post(message: dict[str, object]) -> "httpx.Response":
    import httpx

    try:
        return httpx.post(settings.SLACK_WEBHOOK_URL, json=message, timeout=TIMEOUT_SECONDS)
    except httpx.HTTPError as error:
        reason = "timeout" if isinstance(error, httpx.TimeoutException) else "no_connection"
        detail = _("The connection to Slack failed (%(cause)s).")
        cause = _without_secret(f"{type(error).__name__}: {error}")
        raise RequestFailedError(reason, detail % {"cause": cause}) from None


def _is_accepted(answer: "httpx.Response") -> bool:
    """A proxy's sign-in page answers 200 too."""
    return answer.is_success and answer.text.strip() in {"ok", ""}


def _refusal(answer: "httpx.Response") -> RequestFailedError:
    wait = read_retry_after(answer.headers.get("Retry-After", ""))
    words = {"status": answer.status_code, "body": _without_secret(answer.text)}
    return RequestFailedError(
        "unreadable_answer" if answer.is_success else f"http_{answer.status_code}",
        _("Slack answered %(status)d. %(body)s") % words,
        permanent=answer.is_client_error,
        throttled=answer.status_code == HTTPStatus.TOO_MANY_REQUESTS or wait is not None,
        retry_after=wait,
    )


def _without_secret(text: str) -> str:
    """The last part of a webhook's address is its password."""
    return redact(text, key=settings.SLACK_WEBHOOK_URL.rpartition("/")[2])[:EXCERPT_LENGTH]
