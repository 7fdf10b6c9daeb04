"""Keeps secrets out of the log, whoever writes the line: Keiji, Django, gunicorn or a library."""

import logging
import re
import sys
import threading
from collections.abc import Iterable
from typing import Any

from django.conf import settings

HIDDEN = "[hidden]"
# Hiding a shorter one, such as a database password of "keiji", would blank ordinary words.
SHORTEST_SECRET = 8

# What follows each of these is a credential. deploy/nginx.conf hides the same addresses.
_CREDENTIALS = re.compile(
    r"(?P<address>/screen/|/link/|/billing/pay/|/password_reset/[\w-]+/)[\w-]{16,}"
    # PostgreSQL quotes the row or the key that it refused. A row's text may hold line breaks.
    r"|(?P<row>Failing row contains )(?:(?s:\(.{0,4000}?\)\.)$|.*)"
    r"|(?P<key>Key \(\w*token\)=).*",
    re.MULTILINE,
)


class SecretHidingFormatter(logging.Formatter):
    """Works on the finished text, so that tracebacks are covered too."""

    def __init__(self, *, secrets: Iterable[str | None]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        long_enough = {each for each in secrets if each and len(each) >= SHORTEST_SECRET}
        # Longest first, since one secret may be the start of another.
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        return self.hide(super().format(record))

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return _CREDENTIALS.sub(rf"\g<address>\g<row>\g<key>{HIDDEN}", text)


def hide_secrets(text: str) -> str:
    """For an error that is shown or stored, and not logged."""
    secrets = settings.LOGGING["formatters"]["plain"]["secrets"]  # type: ignore[index]
    return SecretHidingFormatter(secrets=secrets).hide(text)


def log_uncaught_errors() -> None:
    """Python would print them itself, secrets and all."""
    logger = logging.getLogger("keiji")

    def log(*error: Any) -> None:
        logger.critical("An error was not caught", exc_info=error[:3])

    sys.excepthook = log
    threading.excepthook = lambda error: log(*error)
