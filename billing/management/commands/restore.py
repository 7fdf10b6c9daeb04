import re
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from billing.models import Document, Issuer
from portal.backups.archive import Copied, restore, restore_files
from portal.formats.dates import moment_text
from portal.project.commands import Report, ReportingCommand
from portal.project.schema import require_connection, require_schema


class Command(ReportingCommand):
    help = "Restores a backup into an empty database, and puts its files back."
    needs_tables = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="A file that `keiji backup` wrote.")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument(
            "--series",
            type=_series,
            help="Number documents in this new series, since later numbers may have been sent.",
        )
        choice.add_argument(
            "--files-only",
            action="store_true",
            help="Put back missing and altered files, and leave the database alone.",
        )

    def run(self, **options: Any) -> Report:
        if options["files_only"]:
            require_schema()
            copied = restore_files(options["path"])
            return _report(copied, _("Files put back: %(files)s.") % {"files": copied.files})
        require_connection()
        copied = restore(options["path"])
        done = _(
            "Restored as of %(time)s. Files put back: %(files)s. "
            "Now follow “After a restore” in the runbook."
        )
        words = {"time": moment_text(copied.manifest.made_at), "files": copied.files}
        return _report(copied, done % words, *_start_series(options["series"]))


def _series(text: str) -> str:
    if not re.fullmatch(r"[A-Z]{1,4}", text):
        raise ArgumentTypeError("must be one to four capital letters")
    return text


def _start_series(series: str | None) -> list[str]:
    """Before any worker runs, since a card payment takes a receipt number by itself."""
    if not Issuer.objects.exists():
        return []
    if series is None:
        return [
            _(
                "If any document was issued after this backup, its number will be used again. "
                "Give the issuer a new number series before a worker runs."
            )
        ]
    in_use = Document.objects.filter(series=series), Issuer.objects.filter(series=series)
    if any(each.exists() for each in in_use):
        taken = _("Series %(series)s is in use. Give the issuer another before a worker runs.")
        return [taken % {"series": series}]
    Issuer.objects.update(series=series)
    return []


def _report(copied: Copied, done: str, *more_warnings: str) -> Report:
    warnings = [*copied.warnings, *more_warnings]
    data = {"made_at": copied.manifest.made_at, "files": copied.files, "warnings": warnings}
    return Report(data, "\n".join([done, *warnings]), needs_attention=bool(warnings))
