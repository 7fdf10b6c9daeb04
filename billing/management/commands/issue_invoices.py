from collections.abc import Iterator
from datetime import date
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.documents.issuing import IssuerError, sound_issuer
from billing.invoicing.calendar import parse_month
from billing.invoicing.drafts import preview_month
from billing.invoicing.run import Result, issue_bills, issuer_warnings
from billing.models import Issuer
from billing.stripe.mode import pay_url
from portal.db_errors import DATABASE_ERRORS, classify
from portal.project.commands import WRONG_USAGE, Report, ReportingCommand


class Command(ReportingCommand):
    help = "Bill a month: one invoice for each advertiser with something due."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--month", required=True, metavar="YYYY-MM", help="The month to bill.")
        parser.add_argument(
            "--dry-run", action="store_true", help="Show the invoices, and issue nothing."
        )

    def run(self, **options: Any) -> Report:
        today, dry_run = timezone.localdate(), options["dry_run"]
        try:
            month = parse_month(options["month"], today=today)
        except ValueError as error:
            raise CommandError(str(error), returncode=WRONG_USAGE) from error
        try:
            issuer = sound_issuer()
        except IssuerError as error:
            raise CommandError(str(error)) from error
        data: dict[str, Any] = {"invoices": [], "errors": [], "warnings": issuer_warnings(issuer)}
        failed = False
        try:
            with self.progress(unit=_("advertiser")) as bar:
                for result in _results(month, issuer=issuer, today=today, dry_run=dry_run):
                    _record(data, result, dry_run=dry_run)
                    bar.update()
        except DATABASE_ERRORS as error:
            # What was issued before this stays issued, so it is still reported.
            message = _("The run stopped; run it again to bill the rest. %(cause)s")
            data["errors"].append(message % {"cause": classify(error).message})
            failed = True
        text = _describe(data, dry_run=dry_run)
        return Report(data, text, needs_attention=bool(data["errors"]), failed=failed)


def _results(month: date, *, issuer: Issuer, today: date, dry_run: bool) -> Iterator[Result]:
    bills = preview_month(month, issuer=issuer)
    if dry_run:
        return (Result(bill, problems=bill.problems) for bill in bills)
    return issue_bills(bills, issuer=issuer, by=None, today=today)


def _record(data: dict[str, Any], result: Result, *, dry_run: bool) -> None:
    bill, invoice = result.bill, result.invoice
    data["errors"] += [f"{bill.advertiser}: {problem}" for problem in result.problems]
    data["warnings"] += [f"{bill.advertiser}: {warning}" for warning in bill.warnings]
    if invoice or (dry_run and bill.is_ready):
        data["invoices"].append(
            {
                "number": invoice.number if invoice else None,
                "advertiser": bill.advertiser.code,
                "total": invoice.total if invoice else bill.total,
                "pay_url": pay_url(invoice) if invoice else None,
            }
        )


def _describe(data: dict[str, Any], *, dry_run: bool) -> str:
    invoices = data["invoices"]
    summary = (
        _("Invoices that would be issued: %(count)d, for ¥%(yen)s. Nothing was saved.")
        if dry_run
        else _("Invoices issued: %(count)d, for ¥%(yen)s.")
    )
    yen = sum(invoice["total"] for invoice in invoices)
    return "\n".join(
        [
            *(
                f"{row['number'] or '-'}  {row['advertiser']}  ¥{row['total']:,}"
                for row in invoices
            ),
            summary % {"count": len(invoices), "yen": f"{yen:,}"},
            *(_("Warning: %(text)s") % {"text": text} for text in data["warnings"]),
            *(_("Not billed: %(text)s") % {"text": text} for text in data["errors"]),
        ]
    )
