from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.utils.translation import gettext as _

from portal.project.commands import Report, ReportingCommand
from portal.project.postgres.cluster import cluster_at
from portal.project.postgres.programs import PrivateDatabaseError


class Command(ReportingCommand):
    help = "Stops the private PostgreSQL. The next command that needs it starts it again."
    needs_tables = False
    requires_system_checks = []

    def run(self, **options: Any) -> Report:
        cluster = cluster_at(settings.KEIJI_HOME)
        if not cluster.is_running():
            return Report({"stopped": 0}, _("The private database is not running."))
        try:
            stopped = cluster.stop_if_unused()
        except PrivateDatabaseError as error:
            raise CommandError(str(error)) from error
        if not stopped:
            raise CommandError(_("Another Keiji command is using the database. Stop that first."))
        return Report({"stopped": 1}, _("The private database is stopped."))
