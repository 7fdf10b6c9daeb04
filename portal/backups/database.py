"""pg_dump and pg_restore, on the database that Django is connected to."""

import os
import subprocess
from typing import IO, Any

from django.core.management import CommandError
from django.db import connection
from django.utils.translation import gettext as _
from psycopg.conninfo import make_conninfo

from portal.project.postgres.programs import find_client


def dump(to: IO[bytes]) -> None:
    """One snapshot, so Keiji may run meanwhile.

    Without sessions: a session's key signs its reader in with no password or code, and a restore
    would bring back those that were ended since.
    """
    _run("pg_dump", "--format=custom", "--exclude-table-data=django_session", stdout=to)


def load(source: IO[bytes]) -> None:
    """One transaction, so a failure leaves the database empty."""
    _run(
        "pg_restore",
        "--single-transaction",
        "--no-owner",
        "--no-privileges",
        "--no-comments",  # Only an extension's owner may comment on it.
        stdin=source,
    )
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # A dump holds no statistics.


def require_empty() -> None:
    if connection.introspection.table_names():
        raise CommandError(
            _(
                "The database already has tables, and a restore never overwrites. "
                "Use a new KEIJI_HOME, or an empty database in DATABASE_URL."
            )
        )


def _run(name: str, *arguments: str, **streams: Any) -> None:
    connection.ensure_connection()
    version = connection.connection.info.server_version // 10_000
    program = find_client(name, version=version)
    if program is None:
        message = _("%(program)s %(version)s is not installed. Install PostgreSQL's client tools.")
        raise CommandError(message % {"program": name, "version": version})
    # Not among the arguments, which every user of the machine can read.
    password = connection.settings_dict["PASSWORD"]
    done = subprocess.run(
        [program, "--no-password", f"--dbname={_address()}", *arguments],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),
        stderr=subprocess.PIPE,
        check=False,
        **streams,
    )
    if done.returncode:
        words = {"program": name, "error": done.stderr.decode(errors="replace").strip()}
        raise CommandError(_("%(program)s failed: %(error)s") % words)


def _address() -> str:
    config = connection.settings_dict
    parts = {key: config[key.upper()] for key in ("user", "host", "port") if config[key.upper()]}
    return make_conninfo(dbname=config["NAME"], **(config["OPTIONS"] | parts))
