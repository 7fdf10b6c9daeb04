from argparse import SUPPRESS, ArgumentTypeError
from typing import Any

from django.core.management import CommandError, CommandParser, call_command
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.demo.sales import RealDataError, add_placements
from delivery.demo.showcase import stage_showcase, stage_this_morning
from delivery.outbox.outcomes import RequestFailedError
from portal.models import Advertiser, Booking, Placement
from portal.project.commands import Report, ReportingCommand

USUAL_COUNT = 12
MAX_PLACEMENTS = 1_000_000


class Command(ReportingCommand):
    help = "Make sample placements that are on air and wait in the outbox."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--placements",
            type=_count,
            default=USUAL_COUNT,
            metavar="N",
            help=f"How many (default: {USUAL_COUNT}).",
        )
        # The demo's company. With another count, or beside samples, placements with a short past.
        parser.add_argument("--showcase", action="store_true", help=SUPPRESS)

    def run(self, **options: Any) -> Report:
        count = options["placements"]
        try:
            if options["showcase"] and count == USUAL_COUNT and not Advertiser.objects.exists():
                call_command("seed_billing", company=True)
                placements = list(Placement.objects.all())
                bookings = Booking.objects.count()
            else:
                first_day = timezone.localdate().replace(day=1)
                placements = add_placements(count, starts_on=first_day)
                bookings = Booking.objects.filter(placement__in=placements).count()
                if options["showcase"]:
                    stage_showcase(placements)
                call_command("seed_billing", showcase=options["showcase"])
        except RealDataError:
            message = _("This database holds real advertisers, so no samples were added.")
            raise CommandError(message) from None
        except RequestFailedError as failure:
            message = _("The sample schools could not be registered: %(detail)s")
            raise CommandError(message % {"detail": failure.detail}) from failure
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
