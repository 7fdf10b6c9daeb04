"""What Keiji's commands share: --json, exit statuses, plain errors and progress bars."""

import json
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder

from portal.db_errors import DATABASE_ERRORS, classify
from portal.project.logs import hide_secrets
from portal.project.schema import require_schema

if TYPE_CHECKING:
    from tqdm import tqdm

FAILED = 1
WRONG_USAGE = 2
NEEDS_ATTENTION = 3


@dataclass
class Report:
    data: dict[str, Any]
    text: str
    needs_attention: bool = False
    failed: bool = False

    @property
    def exit_status(self) -> int:
        if self.failed:
            return FAILED
        return NEEDS_ATTENTION if self.needs_attention else 0


class ReportingCommand(BaseCommand):
    """Subclasses implement `run`. Any status but 0 is a SystemExit, under call_command too."""

    needs_tables = True
    _from_shell = False

    def run(self, **options: Any) -> Report:
        raise NotImplementedError

    def progress(self, *, total: int | None = None, unit: str) -> "tqdm[NoReturn]":
        from tqdm import tqdm

        return tqdm(total=total, unit=unit, leave=False, disable=not sys.stderr.isatty())

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="Print one JSON object.")
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        self._from_shell = True
        super().run_from_argv(argv)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if self._from_shell and self.needs_tables:
                require_schema()
            report = self.run(**options)
        except CommandError as error:
            self._fail(str(error), status=error.returncode, as_json=options["json"])
        except DATABASE_ERRORS as error:
            self._fail(classify(error).message, status=FAILED, as_json=options["json"])
        except Exception as error:
            if not self._from_shell:
                raise
            self._fail(classify(error).message, status=FAILED, as_json=options["json"])
        self._print(report, as_json=options["json"], quiet=options["verbosity"] == 0)
        if report.exit_status:
            sys.exit(report.exit_status)

    def _fail(self, message: str, *, status: int, as_json: bool) -> NoReturn:
        message = hide_secrets(message)
        self._print(Report({"errors": [message]}, message, failed=True), as_json=as_json)
        sys.exit(status)

    def _print(self, report: Report, *, as_json: bool, quiet: bool = False) -> None:
        if as_json:
            self.stdout.write(json.dumps(report.data, cls=DjangoJSONEncoder, ensure_ascii=False))
        elif report.failed:
            self.stderr.write(str(report.text))
        elif report.text and (report.needs_attention or not quiet):
            self.stdout.write(str(report.text))
