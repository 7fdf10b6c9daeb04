"""Alerts as kinds of outbox item: by mail, and to Slack's incoming webhook."""

import html
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from delivery.mail.sending import PlainMailHandler
from delivery.models import Alert, OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.transport.base import read_retry_after, redact
from portal.outside import DeadlineError, deadline, http_client

if TYPE_CHECKING:
    import httpx


ALERT_MAIL = "alert_mail"
ALERT_SLACK = "alert_slack"

TIMEOUT_SECONDS = 10.0
EXCERPT_LENGTH = 200

_WEBHOOK_GONE = Cause(
    _("Slack no longer takes messages at this webhook."),
    _("Make a new incoming webhook, put it in SLACK_WEBHOOK_URL, and restart Keiji."),
    ADMINISTRATOR,
)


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
        with deadline(TIMEOUT_SECONDS), http_client() as client:
            return client.post(settings.SLACK_WEBHOOK_URL, json=message)
    except (httpx.HTTPError, DeadlineError) as error:
        reason = "timeout" if isinstance(error, DeadlineError) else "no_connection"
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
