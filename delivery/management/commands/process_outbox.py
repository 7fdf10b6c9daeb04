import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from delivery.models import OutboxItem
from delivery.operations.alerts import Housekeeping, review_alerts
from delivery.outbox import destinations
from delivery.outbox.worker import Worker, watch
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Send what is in the outbox until nothing is due."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--watch", action="store_true", help="Keep running until stopped.")

    def run(self, **options: Any) -> Report:
        with Worker() as worker, _stopped_by_signals(worker):
            if options["watch"]:
                watch(worker, between_batches=Housekeeping().tick)
            else:
                self._drain(worker)
        totals = asdict(worker.totals())
        paused = list(destinations.paused())
        for destination in paused:
            self.stderr.write(_("%(name)s is paused: %(detail)s") % vars(destination))
        return Report(
            totals,
            _("Sent %(sent)d. To be retried: %(failed)d. Needing a person: %(dead)d.") % totals,
            # Being told to stop is a clean end for a service.
            needs_attention=not options["watch"] and bool(totals["dead"] or paused),
        )

    def _drain(self, worker: Worker) -> None:
        housekeeping = Housekeeping(asks_outside=False)

        def on_batch(size: int) -> None:
            bar.update(size)
            housekeeping.tick()

        housekeeping.tick()
        with self.progress(total=OutboxItem.objects.due().count(), unit="item") as bar:
            worker.drain(on_batch=on_batch)
            if review_alerts():
                worker.drain(on_batch=on_batch)


@contextmanager
def _stopped_by_signals(worker: Worker) -> Iterator[None]:
    """SIGTERM and Ctrl-C let the batch in hand finish."""
    before = {
        number: signal.signal(number, lambda *_: worker.stop())
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
