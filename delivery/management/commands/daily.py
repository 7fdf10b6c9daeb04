from dataclasses import asdict
from typing import Any

from django.core.management import CommandParser
from django.utils import timezone

from delivery.operations.daily import Day, StepStatus, run_daily
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Run every daily step, each even if another fails. Catches up after missed days."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--repair", action="store_true", help="Have reconciliation mend what is safe to mend."
        )

    def run(self, **options: Any) -> Report:
        with self.progress(unit="step") as bar:
            day = Day(today=timezone.localdate(), repair=options["repair"])
            steps = run_daily(day, on_step=bar.update)
        statuses = {step.status for step in steps}
        return Report(
            {"steps": [asdict(step) for step in steps]},
            "\n".join(f"{step.status:<10} {step.name}: {step.detail}" for step in steps),
            needs_attention=StepStatus.ATTENTION in statuses,
            failed=StepStatus.FAILED in statuses,
        )
