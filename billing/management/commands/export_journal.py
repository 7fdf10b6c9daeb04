from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.books.formats import FORMATS, export_month
from billing.books.journal import Journal
from billing.invoicing.calendar import parse_month
from portal.db.locks import bookkeeping
from portal.project.commands import WRONG_USAGE, Report, ReportingCommand


class Command(ReportingCommand):
    help = "Write a month's journal for the accounting software."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--month", required=True, metavar="YYYY-MM")
        parser.add_argument("--format", required=True, choices=FORMATS)

    def run(self, **options: Any) -> Report:
        try:
            month = parse_month(options["month"], today=timezone.localdate())
        except ValueError as error:
            raise CommandError(str(error), returncode=WRONG_USAGE) from error
        with bookkeeping():
            journal = Journal()
        export, path = export_month(journal, month, to=FORMATS[options["format"]]), options["file"]
        try:
            path.write_bytes(export.content)
        except OSError as error:
            raise CommandError(
                _("%(path)s cannot be written: %(cause)s.")
                % {"path": path, "cause": error.strerror}
            ) from error
        counts = {"entries": export.entries, "debit": export.debit, "credit": export.credit}
        done = _("Entries: %(entries)s. Debit ¥%(debit)s, credit ¥%(credit)s.")
        lines = [_("Warning: %(text)s") % {"text": text} for text in export.warnings]
        lines.append(done % {name: f"{count:,}" for name, count in counts.items()})
        return Report(counts | {"warnings": export.warnings}, "\n".join(lines))
