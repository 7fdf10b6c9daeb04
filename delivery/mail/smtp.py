"""Talks to the mail server, and says whose fault a failure is."""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address
from django.utils.translation import gettext_lazy as _

from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.outbox.outcomes import RequestFailedError
from portal.outside import deadline

# For each step of the exchange, and for all ten of them.
TIMEOUT_SECONDS = 15
SESSION_SECONDS = 60

_OK, _CLOSING, _PERMANENT, _LOGIN_REQUIRED, _TOO_LARGE = 250, 421, 500, 530, 552
_CORRECT_THE_URL = _("Correct EMAIL_URL, and restart Keiji. The mail that waits then goes out.")

# Answers to one message that would be the same for every other. 5.7.1 is also said of one
# recipient or one message, so there the words decide: those of Postfix, Exim, Exchange and SES.
_SERVERS_TROUBLE = {
    "relay_refused": re.compile(
        r"\brelay(ing)?( access)? (is )?(denied|not (permitted|allowed))|unable to relay"
        r"|\b5\.7\.54\b|client host (\S+ )?(rejected|blocked)|helo command rejected",
        re.IGNORECASE,
    ),
    "sender_refused": re.compile(
        r"sender (address )?(rejected|verify failed)|address is not verified|SendAsDenied"
        r"|\b5\.(1\.[78]|7\.60)\b",
        re.IGNORECASE,
    ),
    "login_refused": re.compile(r"\b5\.7\.(8|30|57|139)\b|authentication required", re.IGNORECASE),
    "mail_quota": re.compile(
        r"\b[45]\.4\.5\b|\b5\.1\.90\b|SubmissionQuotaExceeded|throttling failure"
        r"|(sending|daily message) (quota|limit|rate) exceeded",
        re.IGNORECASE,
    ),
}

CAUSES = {
    "address_refused": Cause(
        _("The mail server refused the recipient's address."),
        _("Correct the address, then replay. If it is right, show the detail to the mail's host."),
    ),
    "message_refused": Cause(
        _("The mail server refused the message."),
        _("Show the detail to whoever runs the mail server. Replay once it is mended."),
        ADMINISTRATOR,
    ),
    "mail_deferred": Cause(
        _("The mail server asked us to try again later."),
        _("It is retried by itself. If it ran out of tries, check the address and replay."),
    ),
    "sender_refused": Cause(
        _("The mail server will not take mail from our address."),
        _("Correct the issuer's mail address, or have the mail server allow it."),
        ADMINISTRATOR,
    ),
    "relay_refused": Cause(
        _("The mail server will not pass our mail on."),
        _("Put a login in EMAIL_URL, or have the mail server allow this host. Mail waits."),
        ADMINISTRATOR,
    ),
    "mail_quota": Cause(
        _("We have sent as much mail as the mail server allows for now."),
        _("Sending resumes by itself. If this happens often, ask for a higher limit."),
        ADMINISTRATOR,
    ),
    "login_refused": Cause(
        _("The mail server refused our login, or wants one."), _CORRECT_THE_URL, ADMINISTRATOR
    ),
    "tls_failed": Cause(
        _("No secure connection to the mail server could be made."), _CORRECT_THE_URL, ADMINISTRATOR
    ),
    "mail_server_error": Cause(
        _("The mail server is not taking mail."),
        _("Show the detail to whoever runs the mail server. Sending resumes by itself."),
        ADMINISTRATOR,
    ),
}


class MailRefusedError(Exception):
    """The server is up, and would not take this one message."""

    def __init__(self, reason: str, detail: str, *, permanent: bool) -> None:
        super().__init__(detail)
        self.reason = reason
        self.permanent = permanent


def submit(message: EmailMessage) -> None:
    """Returns only once the server has accepted the message."""
    with _session() as server:
        try:
            server.send_messages([message])
        except smtplib.SMTPRecipientsRefused as error:
            ((address, (code, words)),) = error.recipients.items()
            raise _refusal("address_refused", code, words, about=address) from error
        except smtplib.SMTPDataError as error:
            code, words = error.smtp_code, error.smtp_error  # type: ignore[assignment]
            raise _refusal("message_refused", code, words, about=message.to[0]) from error


def probe(*, sender: str) -> None:
    """Go as far as naming the sender, since many servers ask for a login only then."""
    with _session() as server:
        assert server.connection
        server.connection.ehlo_or_helo_if_needed()
        code, words = server.connection.mail(sanitize_address(sender, "utf-8"))
        if code != _OK:
            raise smtplib.SMTPSenderRefused(code, words, sender)


@contextmanager
def _session() -> Iterator[EmailBackend]:
    server = EmailBackend(**settings.MAIL_SERVER, timeout=TIMEOUT_SECONDS)
    accepted = False
    try:
        with deadline(SESSION_SECONDS):
            try:
                server.open()
                yield server
                accepted = True
            finally:
                with suppress(OSError):
                    server.close()
    except OSError as error:  # smtplib's and ssl's errors are among them.
        if not accepted:  # A failed goodbye must not have the message sent twice.
            raise _failure(error) from error


def _refusal(reason: str, code: int, words: bytes | str, *, about: str) -> Exception:
    if code in {_CLOSING, _LOGIN_REQUIRED}:
        return smtplib.SMTPResponseException(code, words)
    answer = _answer(code, words)
    if trouble := _trouble_in(answer):
        # Not left to the probe, which has no recipient or message, and so would get through.
        return RequestFailedError(trouble, answer, throttled=True)
    permanent = code >= _PERMANENT
    detail = f"{about}: {answer}"
    return MailRefusedError(reason if permanent else "mail_deferred", detail, permanent=permanent)


def _failure(error: OSError) -> RequestFailedError:
    if isinstance(error, smtplib.SMTPResponseException):
        detail = _answer(error.smtp_code, error.smtp_error)
        too_large = error.smtp_code == _TOO_LARGE
        reason = "message_refused" if too_large else _trouble_in(detail) or _reason_answered(error)
        return RequestFailedError(reason, detail, permanent=too_large)
    if isinstance(error, ssl.SSLError):
        return RequestFailedError("tls_failed", str(error))
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return RequestFailedError(
            "tls_failed" if "TLS" in str(error) else "login_refused", str(error)
        )
    timed_out = isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError)
    where = "{host}:{port}".format(**settings.MAIL_SERVER)
    return RequestFailedError("timeout" if timed_out else "no_connection", f"{where}: {error}")


def _trouble_in(answer: str) -> str:
    return next((name for name, words in _SERVERS_TROUBLE.items() if words.search(answer)), "")


def _reason_answered(error: smtplib.SMTPResponseException) -> str:
    if isinstance(error, smtplib.SMTPAuthenticationError) or error.smtp_code == _LOGIN_REQUIRED:
        return "login_refused"
    if isinstance(error, smtplib.SMTPSenderRefused) and error.smtp_code >= _PERMANENT:
        return "sender_refused"
    return "mail_server_error"


def _answer(code: int, words: bytes | str) -> str:
    return f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
