from pathlib import Path
from typing import Any

import pghistory
from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from portal.project.commands import Report, ReportingCommand
from portal.sheets.importing import KINDS, import_sheet
from portal.sheets.kind import ImportResult


class Command(ReportingCommand):
    help = "Import a CSV file or a workbook, with any tabs of other kinds: all of it, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=KINDS)
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--dry-run", action="store_true", help="Show what would change, and save nothing."
        )

    def run(self, **options: Any) -> Report:
        outcome = self._import(options["kind"], options["file"], dry_run=options["dry_run"])
        data = {
            "created": outcome.created,
            "updated": outcome.updated,
            "unchanged": outcome.unchanged,
            "errors": [str(error) for error in outcome.errors],
            "warnings": [str(warning) for warning in outcome.warnings],
        }
        text = _describe(outcome, dry_run=options["dry_run"])
        return Report(data, text, failed=bool(outcome.errors))

    def _import(self, kind: str, path: Path, *, dry_run: bool) -> ImportResult:
        def show(saved: int, total: int) -> None:
            bar.total = total
            bar.update(saved - bar.n)

        # With no context, the history's trigger catches an exception for every row.
        source = pghistory.context(command="import_sheet")
        try:
            with source, path.open("rb") as file, self.progress(unit="row") as bar:
                return import_sheet(KINDS[kind], file, dry_run=dry_run, progress=show)
        except OSError as error:
            raise CommandError(
                _("%(path)s cannot be read: %(cause)s.") % {"path": path, "cause": error.strerror}
            ) from error


def _describe(outcome: ImportResult, *, dry_run: bool) -> str:
    lines = [_("Warning: %(text)s") % {"text": warning} for warning in outcome.warnings]
    if outcome.errors:
        lines += [_("Error: %(text)s") % {"text": error} for error in outcome.errors]
        return "\n".join([*lines, _("Nothing was imported.")])
    counts = _("%(created)d created, %(updated)d updated, %(unchanged)d unchanged.") % vars(outcome)
    lines += [
        _("Ad %(placement_code)s comes down at %(school_name)s (%(school_code)s).") % ad._asdict()
        for ad in outcome.takedowns
    ]
    if outcome.parts[1:]:
        lines += map(str, outcome.parts)
    if not dry_run:
        return "\n".join([*lines, counts])
    lines += [
        f"{change.code} {change.column}: {change.before} → {change.after}"
        for change in outcome.changes
    ]
    for part in outcome.parts:
        for row in part.new_rows:
            cells = zip(part.headings, row, strict=True)
            lines.append("+ " + ", ".join(f"{name}: {cell}" for name, cell in cells if cell))
    return "\n".join([*lines, counts, _("This was a dry run: nothing was saved.")])
