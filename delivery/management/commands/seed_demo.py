from argparse import SUPPRESS, ArgumentTypeError
from typing import Any

from django.core.management import CommandError, CommandParser, call_command
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.demo.sales import RealDataError, add_placements
from delivery.demo.showcase import stage_showcase, stage_this_morning
from delivery.outbox.outcomes import RequestFailedError
from portal.models import Booking
from portal.project.commands import Report, ReportingCommand

MAX_PLACEMENTS = 1_000_000


class Command(ReportingCommand):
    help = "Make sample placements that are on air and wait in the outbox."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--placements", type=_count, default=12, metavar="N", help="How many (default: 12)."
        )
        parser.add_argument("--showcase", action="store_true", help=SUPPRESS)

    def run(self, **options: Any) -> Report:
        first_day = timezone.localdate().replace(day=1)
        try:
            placements = add_placements(options["placements"], starts_on=first_day)
        except RealDataError:
            message = _("This database holds real advertisers, so no samples were added.")
            raise CommandError(message) from None
        except RequestFailedError as failure:
            message = _("The sample schools could not be registered: %(detail)s")
            raise CommandError(message % {"detail": failure.detail}) from failure
        bookings = Booking.objects.filter(placement__in=placements).count()
        if options["showcase"]:
            stage_showcase(placements)
        call_command("seed_billing", showcase=options["showcase"])
        if options["showcase"]:
            stage_this_morning()
        counts = {"placements": len(placements), "bookings": bookings}
        text = _("Made %(placements)d placements with %(bookings)d bookings.")
        return Report(counts, text % counts)


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_PLACEMENTS):
        raise ArgumentTypeError(
            _("Give a whole number from 1 to %(most)d.") % {"most": MAX_PLACEMENTS}
        )
    return int(text)
