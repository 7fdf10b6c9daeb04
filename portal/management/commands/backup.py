from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.backups.archive import back_up
from portal.models import Authenticator
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Writes the database and the stored files to one zip file. Keiji may run meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="A new file, or a folder for a dated one.")

    def run(self, **options: Any) -> Report:
        path: Path = options["path"]
        if path.is_dir():
            path /= f"keiji-{timezone.localtime():%Y%m%d-%H%M%S}.zip"
        copied = back_up(path)
        data = {
            "path": str(path),
            "bytes": path.stat().st_size,
            "files": copied.files,
            "warnings": copied.warnings,
        }
        done = _("The database is backed up in %(path)s. Files: %(files)s.") % data
        lines = [done, *copied.warnings]
        if Authenticator.objects.exists():
            keep_the_key = _(
                "It does not hold SECRET_KEY, which authenticator apps need after a restore. Keep "
                "a copy apart from the backups: it is in .env, or else in KEIJI_HOME/secret_key."
            )
            lines.append(keep_the_key)
        return Report(data, "\n".join(lines), needs_attention=bool(copied.warnings))
