import argparse
import errno
import signal
import socket
from contextlib import suppress
from types import FrameType
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection
from django.utils.translation import gettext as _

from portal.db_errors import DATABASE_ERRORS, classify
from portal.project.home import DEFAULT_PORT, remember_address
from portal.project.postgres.cluster import cluster_at
from portal.project.schema import migrate
from portal.project.supervisor import supervise

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # noqa: S104 (only when asked for)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Command(BaseCommand):
    help = "Migrates, then runs the web server and an outbox worker until Ctrl-C or SIGTERM."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port",
            type=port_number,
            default=DEFAULT_PORT,
            help="The port to listen on (default: %(default)s); 0 picks a free one.",
        )
        parser.add_argument(
            "--host", default="127.0.0.1", help="The address to listen on (default: %(default)s)."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        with listen(host=options["host"], port=options["port"]) as listener:
            interrupt_on_stop_signals()
            try:
                with suppress(KeyboardInterrupt):
                    self._serve(listener, options)
            except DATABASE_ERRORS as error:
                raise CommandError(classify(error).message) from error
            finally:
                connection.close()
                if settings.PRIVATE_DATABASE:
                    cluster_at(settings.KEIJI_HOME).stop_if_unused()

    def prepare(self, options: dict[str, Any]) -> list[str]:
        """Make the database ready. Returns the lines to print beneath the address."""
        migrate()
        if get_user_model().objects.exists():
            return []
        return [_("No one can sign in yet. Create the first user with `keiji createsuperuser`.")]

    def _serve(self, listener: socket.socket, options: dict[str, Any]) -> None:
        host, port = listener.getsockname()[:2]
        local = local_address(host=host, port=port)
        remember_address(settings.KEIJI_HOME, local)
        if not settings.BASE_URL_IS_SET:
            settings.BASE_URL = local
        lines = [_("Keiji is running at %(url)s") % {"url": f"{settings.BASE_URL}/admin/"}]
        if local != settings.BASE_URL:
            lines.append(_("It listens on %(url)s") % {"url": local})
        if host in EVERY_ADDRESS and not settings.BASE_URL_IS_SET:
            lines.append(_("Other machines are refused until BASE_URL names the address they use."))
        lines += [*self.prepare(options), _("Press Ctrl-C to stop.")]
        connection.close()
        supervise(listener, when_ready=lambda: self.say("\n".join(lines)))

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(_("must be a number from 0 to 65535"))
    return int(text)


def listen(*, host: str, port: int) -> socket.socket:
    """Open the port before any slow work, so that a port in use is refused at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = _("Port %(port)d is in use. Choose another with --port.")
        else:
            message = _("Cannot listen on %(host)s, port %(port)d: %(cause)s")
        details = {"host": host, "port": port, "cause": error.strerror}
        raise CommandError(message % details) from error


def local_address(*, host: str, port: int) -> str:
    host = EVERY_ADDRESS.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def interrupt_on_stop_signals() -> None:
    """The first signal interrupts. Later ones are dropped, so that stopping runs to its end."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, lambda number, frame: None)
        raise KeyboardInterrupt

    for each in STOP_SIGNALS:
        under_nohup = each == signal.SIGHUP and signal.getsignal(each) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(each, interrupt)
