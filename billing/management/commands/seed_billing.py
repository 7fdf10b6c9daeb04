from argparse import SUPPRESS
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.demo import add_sample_issuer
from billing.demo.company import load_company
from billing.demo.showcase import stage_books_and_runs, stage_plays
from billing.models import Invoice
from delivery.demo.sales import RealDataError, refuse_real_data
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Billing's part of seed_demo, which calls it: makes the sample issuer."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--showcase", action="store_true", help=SUPPRESS)
        parser.add_argument("--company", action="store_true", help=SUPPRESS)

    def run(self, **options: Any) -> Report:
        try:
            refuse_real_data()
        except RealDataError:
            message = _("This database holds real advertisers, so no samples were added.")
            raise CommandError(message) from None
        add_sample_issuer()
        if options["company"]:
            load_company(today=timezone.localdate())
        if options["showcase"] and not Invoice.objects.exists():
            stage_books_and_runs()
            stage_plays(today=timezone.localdate())
        return Report({}, "")
