"""Makes sure that a command meets a database that answers and has today's tables."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.translation import gettext as _

from portal.db.locks import Lock, holding_by_connection


def require_connection() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        if settings.PRIVATE_DATABASE:
            raise CommandError(str(error)) from error
        message = _("The database in DATABASE_URL cannot be reached: %(cause)s")
        raise CommandError(message % {"cause": str(error).strip()}) from error


def require_schema() -> None:
    """Migrate the private database. Any other is migrated only when a person asks."""
    require_connection()
    if not _has_unapplied_migrations():
        return
    if not settings.PRIVATE_DATABASE:
        raise CommandError(_("The database is not up to date. Run `keiji migrate` first."))
    migrate()


def migrate() -> None:
    with migration_lock():
        call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def migration_lock() -> Iterator[None]:
    """Let one process migrate at a time, on any host. The next finds nothing left to do."""
    require_connection()
    try:
        with holding_by_connection(Lock.MIGRATION):
            yield
    finally:
        connection.close()  # Frees the lock even when the session is broken.


def _has_unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
