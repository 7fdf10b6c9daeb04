"""The `keiji` command, which is also manage.py."""

import json
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version
from typing import NoReturn

import django
from django.core.management import CommandError, execute_from_command_line, get_commands

from portal.project.environment import BadSettingsError
from portal.project.logs import hide_secrets, log_uncaught_errors
from portal.project.schema import migration_lock, require_connection, require_schema
from portal.tuning import exit_without_collecting

OWN_APPS = {"portal", "delivery", "billing"}
# Django's own commands. Keiji's look after themselves, in ReportingCommand.
NEED_TABLES = {
    "changepassword",
    "clearsessions",
    "createsuperuser",
    "dumpdata",
    "loaddata",
    "runserver",
    "shell",
}
NEED_CONNECTION = {"dbshell", "flush", "inspectdb", "showmigrations", "sqlmigrate"}


def main() -> None:
    _leave_ascii()
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in {"--version", "version"}:
        sys.stdout.write(f"keiji {version('keiji')}\n")
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.project.settings")
    if command == "demo":
        os.environ["KEIJI_DEMO"] = "1"
    try:
        django.setup()
        log_uncaught_errors()
        if get_commands().get(command) in OWN_APPS:
            exit_without_collecting()
        with _database_for(command):
            execute_from_command_line()
    except BadSettingsError as error:
        _fail([f"Bad setting: {problem}" for problem in error.problems])
    except CommandError as error:
        _fail([hide_secrets(str(error))])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _leave_ascii() -> None:
    """Cron may give a locale in which Japanese can be neither printed nor part of a setting.

    Python chooses its encodings as it starts, so it starts again.
    """
    in_utf8 = {"PYTHONUTF8": "1", "PYTHONIOENCODING": "utf-8"}
    is_ascii = "ascii" in (sys.getfilesystemencoding(), getattr(sys.stdout, "encoding", ""))
    if is_ascii and not in_utf8.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | in_utf8)  # noqa: S606


def _database_for(command: str) -> AbstractContextManager[None]:
    if {"-h", "--help"}.isdisjoint(sys.argv):
        if command == "migrate":
            return migration_lock()
        if command in NEED_TABLES:
            require_schema()
        elif command in NEED_CONNECTION:
            require_connection()
    return nullcontext()


def _fail(errors: list[str]) -> NoReturn:
    if "--json" in sys.argv:
        sys.stdout.write(json.dumps({"errors": errors}) + "\n")
    sys.exit("\n".join(errors))
