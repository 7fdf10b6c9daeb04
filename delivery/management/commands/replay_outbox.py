from argparse import ArgumentTypeError
from datetime import datetime
from typing import Any

from django.core.management import CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.outbox.replay import replay_dead
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Put dead items back in the queue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--reason", help="Only items that stopped for exactly this reason.")
        parser.add_argument(
            "--since",
            type=_instant,
            metavar="DATE",
            help="Only items that stopped on or after this day or time, in Japan.",
        )

    def run(self, **options: Any) -> Report:
        counts = {"replayed": 0, "skipped": 0}
        for handled in replay_dead(by=None, reason=options["reason"], since=options["since"]):
            counts["replayed"] += len(handled.done)
            counts["skipped"] += len(handled.skipped)
            for item, why in handled.skipped:
                self.stderr.write(f"{item}: {why}")
        return Report(counts, _("Replayed %(replayed)d, skipped %(skipped)d.") % counts)


def _instant(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        message = _("“%(text)s” is not a date such as 2027-04-01 or 2027-04-01T09:00.")
        raise ArgumentTypeError(message % {"text": text}) from None
    return moment if moment.tzinfo else timezone.make_aware(moment)
