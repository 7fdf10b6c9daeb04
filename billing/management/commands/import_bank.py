from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.bank.importing import BankImport, import_statement, summary
from billing.documents.issuing import IssuerError
from portal.project.commands import Report, ReportingCommand
from portal.sheets.remarks import UnreadableSheetError


class Command(ReportingCommand):
    help = "Import a bank statement, and book the deposits that are certain."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--dry-run", action="store_true", help="Show what would be booked, and save nothing."
        )

    def run(self, **options: Any) -> Report:
        path, dry_run = options["file"], options["dry_run"]
        try:
            with path.open("rb") as file:
                outcome = import_statement(
                    file, name=path.name, by=None, today=timezone.localdate(), dry_run=dry_run
                )
        except OSError as error:
            raise CommandError(
                _("%(path)s cannot be read: %(cause)s.") % {"path": path, "cause": error.strerror}
            ) from error
        except (UnreadableSheetError, IssuerError) as error:
            data = BankImport().counts | {"errors": [str(error)], "warnings": []}
            return Report(data, f"{error}\n" + _("Nothing was imported."), failed=True)
        if others := outcome.others_waiting:
            outcome.warnings.append(
                _("Deposits of other files that still wait: %(count)d.") % {"count": others}
            )
        lines = [
            *(_("Warning: %(text)s") % {"text": text} for text in outcome.warnings),
            summary(outcome),
        ]
        if dry_run:
            lines.append(_("This was a dry run: nothing was saved."))
        data = outcome.counts | {"errors": [], "warnings": outcome.warnings}
        return Report(
            data, "\n".join(lines), needs_attention=bool(outcome.counts["waiting"] or others)
        )
