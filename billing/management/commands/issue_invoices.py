from typing import Any

from django.core.management import CommandError, CommandParser
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.documents.issuing import IssuerError, sound_issuer
from billing.invoicing.calendar import Dates, check_invoice_date, parse_month
from billing.invoicing.drafts import Scope, preview_month
from billing.invoicing.run import Result, issue_bills, issuer_warnings
from billing.stripe.mode import pay_url
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Advertiser, Contract
from portal.models.contracts import BillingTiming
from portal.project.commands import WRONG_USAGE, Report, ReportingCommand
from portal.sheets import cells


class Command(ReportingCommand):
    help = "Bill a month: one invoice for each advertiser with something due."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--month", required=True, metavar="YYYY-MM", help="The month to bill.")
        parser.add_argument(
            "--dry-run", action="store_true", help="Show the invoices, and issue nothing."
        )
        parser.add_argument(
            "--advertiser",
            action="append",
            metavar="CODE",
            help="Bill only this customer, which may be an agency. Can be repeated.",
        )
        parser.add_argument(
            "--timing", choices=BillingTiming.values, help="Bill only contracts with this timing."
        )
        parser.add_argument(
            "--date", metavar="YYYY-MM-DD", help="Date every invoice this day, whatever its terms."
        )

    def run(self, **options: Any) -> Report:
        today, dry_run = timezone.localdate(), options["dry_run"]
        try:
            month = parse_month(options["month"], today=today)
            dated = options["date"] and check_invoice_date(
                cells.day(cells.tidy(str(options["date"]))), today=today
            )
            customers = _customers(options["advertiser"])
        except (ValueError, cells.BadCellError) as error:
            raise CommandError(str(error), returncode=WRONG_USAGE) from error
        try:
            issuer = sound_issuer()
        except IssuerError as error:
            raise CommandError(str(error)) from error
        data: dict[str, Any] = {"invoices": [], "errors": [], "warnings": issuer_warnings(issuer)}
        for contract in Contract.objects.filter(
            advertiser__in=customers or (), billed_to__isnull=False
        ):
            through = _(
                "Contract %(code)s is billed to %(agency)s, which is the code to name for it."
            )
            data["warnings"].append(through % {"code": contract, "agency": contract.billed_to})
        failed = False
        try:
            with self.progress(unit=_("advertiser")) as bar:
                scope = Scope(timing=options["timing"])
                bills = preview_month(month, issuer=issuer, scope=scope, advertisers=customers)
                results = (
                    (Result(bill, problems=bill.problems) for bill in bills)
                    if dry_run
                    else issue_bills(bills, issuer=issuer, by=None, today=today, dated=dated)
                )
                for result in results:
                    dates = result.bill.dates(issuer=issuer, today=today, chosen=dated)
                    _record(data, result, dates, dry_run=dry_run)
                    bar.update()
        except DATABASE_ERRORS as error:
            # What was issued before this stays issued, so it is still reported.
            message = _("The run stopped; run it again to bill the rest. %(cause)s")
            data["errors"].append(message % {"cause": classify(error).message})
            failed = True
        text = _describe(data, dry_run=dry_run)
        return Report(data, text, needs_attention=bool(data["errors"]), failed=failed)


def _customers(codes: list[str] | None) -> QuerySet[Advertiser] | None:
    if not codes:
        return None
    found = Advertiser.objects.filter(code__in=codes)
    if unknown := sorted(set(codes) - set(found.values_list("code", flat=True))):
        message = _("No advertiser has the code %(codes)s, so nothing was issued.")
        raise ValueError(message % {"codes": ", ".join(unknown)})
    return found


def _record(data: dict[str, Any], result: Result, dates: Dates, *, dry_run: bool) -> None:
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
                "issued_on": (invoice or dates).issued_on.isoformat(),
                "due_on": (invoice or dates).due_on.isoformat(),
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
