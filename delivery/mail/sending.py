"""Mail as outbox items. Every kind of mail shares one destination, and pauses with it.

SMTP cannot tell a repeat. A worker killed between the server's acceptance and its own record
sends the mail again, under the same Message-ID, by which mail programs can show it once.
"""

import uuid
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.charset import Charset
from email.header import Header
from email.utils import format_datetime, formataddr
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from delivery.mail import mailbox, smtp
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import Cause
from delivery.outbox.enqueue import enqueue
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import Outcome

PLAIN_MAIL = "mail"

_CAUSES = smtp.CAUSES | {
    "no_address": Cause(
        _("There is no usable mail address to send it to."),
        _("Enter or correct the address, then replay."),
    ),
}


class Sender(NamedTuple):
    name: str
    address: str


class Attachment(NamedTuple):
    name: str
    content: bytes
    media_type: str


@dataclass(frozen=True, kw_only=True)
class Mail:
    to: str
    subject: str
    body: str
    attachments: Sequence[Attachment] = field(default=(), repr=False)


def enqueue_mail(*, kind: str, key: str, payload: dict[str, Any] | None = None) -> OutboxItem:
    """The Message-ID is stored with the item, so that no later change of settings alters it."""
    message_id = f"<{uuid.uuid4().hex}@{_own_domain()}>"
    return enqueue(kind=kind, key=key, payload={**(payload or {}), "message_id": message_id})


def queue_mail(*, key: str, to: str, subject: str, body: str) -> OutboxItem:
    """Queue a mail whose words are already known, in the caller's transaction."""
    words = {"to": to, "subject": subject, "body": body}
    return enqueue_mail(kind=PLAIN_MAIL, key=key, payload=words)


class MailHandler(Handler):
    """Sends one at a time, so that a crash can repeat one mail at most."""

    destination = "mail"
    destination_label = _("The mail server")

    @abstractmethod
    def compose(self, item: OutboxItem) -> Mail | Outcome:
        """The mail as it should read now, or the outcome of an item that is not to be sent."""

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            mail = self.compose(item)
            yield item, _deliver(item, mail) if isinstance(mail, Mail) else mail

    def probe(self) -> None:
        if not settings.DEMO:
            smtp.probe(sender=current_sender().address)

    def missing_setting(self) -> str | None:
        return None if settings.MAIL_SERVER or settings.DEMO else "EMAIL_URL"

    def causes(self) -> dict[str, Cause]:
        return super().causes() | _CAUSES


class PlainMailHandler(MailHandler):
    kind = PLAIN_MAIL
    label = _("Mail")

    def compose(self, item: OutboxItem) -> Mail:
        return Mail(**{name: item.payload[name] for name in ("to", "subject", "body")})

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        return {}


def _deliver(item: OutboxItem, mail: Mail) -> Outcome:
    if not is_address(mail.to):
        detail = _("“%(address)s” is not a mail address.") % {"address": mail.to}
        return outcomes.dead("no_address", detail if mail.to else str(_("The address is empty.")))
    message = _message(mail, message_id=item.payload["message_id"])
    summary = _summary(message, mail)
    try:
        if settings.DEMO:
            mailbox.keep(item.pk, message.message().as_bytes())
        else:
            smtp.submit(message)
    except smtp.MailRefusedError as refusal:
        settle = outcomes.dead if refusal.permanent else outcomes.retry
        return settle(refusal.reason, str(refusal), request=summary)
    return outcomes.sent(detail=mail.to, request=summary, facts={"to": mail.to})


def is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return True


def _message(mail: Mail, *, message_id: str) -> EmailMessage:
    sender = current_sender()
    name = _one_line(sender.name)
    address = _ascii_address(sender.address)
    message = EmailMessage(
        subject=_encoded(_one_line(mail.subject)),
        body=mail.body,
        from_email=sender.address,
        to=[mail.to],
        attachments=list(mail.attachments),
        headers={
            "From": formataddr((_encoded(name), address)),
            "Message-ID": message_id,
            "Date": format_datetime(timezone.localtime()),
            "Auto-Submitted": "auto-generated",
        },
    )
    # Base64, where Django would send 8 bits whether or not the server takes them.
    message.encoding = Charset("utf-8")
    return message


def _encoded(text: str) -> str:
    """As encoded words that each fit a line, which may have 76 characters at most."""
    return text if text.isascii() else " ".join(Header(text, "utf-8").encode(maxlinelen=66).split())


def _summary(message: EmailMessage, mail: Mail) -> str:
    """Not the body: it may hold a link that those who read the outbox should not have."""
    return "\n".join(
        [
            f"From: {message.from_email}",
            f"To: {mail.to}",
            f"Subject: {_one_line(mail.subject)}",
            f"Message-ID: {message.extra_headers['Message-ID']}",
            *(f"Attachment: {attachment.name}" for attachment in mail.attachments),
        ]
    )


def current_sender() -> Sender:
    return import_string(settings.MAIL_SENDER)() or Sender("Keiji", f"keiji@{_own_domain()}")


def _own_domain() -> str:
    host = urlsplit(settings.BASE_URL).hostname or ""
    return host.encode("idna").decode() if "." in host and not host[-1].isdigit() else "localhost"


def _ascii_address(address: str) -> str:
    local, _at, domain = address.rpartition("@")
    return f"{local}@{domain.encode('idna').decode()}"


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
