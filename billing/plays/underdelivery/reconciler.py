"""The reconciler of plays, as runs and reports know it."""

from dataclasses import replace
from datetime import date, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing.invoicing.calendar import add_months
from billing.models import CreditProposal
from billing.plays.underdelivery.compare import PlayedMonth, compare_month, reading_plays
from billing.plays.underdelivery.findings import (
    KINDS,
    NOT_PLAYED,
    SUBJECT,
    observe_days,
    observe_screens,
)
from billing.plays.underdelivery.proposing import propose_credits, undone_by_voiding
from delivery.models import Finding, Run
from delivery.publishing.transport import NotMeasuredError
from delivery.reconciliation.base import Comparison, Progress, Reconciler, Tally

# A screen that was offline may still send the counts of days that have been credited.
_WATCHED_AFTER_CREDIT = timedelta(days=90)

_NOT_MEASURED = Comparison(
    ours=Tally(0, 0),
    theirs=Tally(0, 0),
    figures={"measured": False},
    unjudged_kinds=[kind.name for kind in KINDS],
)


class PlayReconciler(Reconciler):
    subject = SUBJECT
    title = gettext_lazy("Plays")
    count_unit = gettext_lazy("placements")
    unit = gettext_lazy("school-days")
    theirs_label = gettext_lazy("The screens")
    kinds = KINDS

    def compare(self, progress: Progress) -> Comparison:
        today = timezone.localdate()
        compared_months = []
        try:
            with reading_plays() as transport:
                screens = transport.read_screens()
                for month in _months_to_read(today):
                    compared_months.append(
                        compare_month(transport, month, screens=screens, today=today)
                    )
                    progress(len(compared_months[-1].sold))
        except NotMeasuredError:
            return _NOT_MEASURED
        found = _compared(compared_months)
        return replace(
            found, observations=[*observe_screens(screens, today=today), *found.observations]
        )

    def has_sides(self, run: Run) -> bool:
        return bool(run.figures["measured"])

    def headline(self, run: Run) -> str:
        if not self.has_sides(run):
            return _("Not measured: the receiver does not report what was played.")
        message = _(
            "School-days since %(since)s: %(played)s played, %(missed)s missed, "
            "%(without_screen)s not measured for want of a screen; %(to_fix)s to fix"
        )
        counts = {name: run.figures[name] for name in ("played", "missed", "without_screen")}
        words = {name: f"{n:,}" for name, n in (counts | {"to_fix": run.open_count}).items()}
        return message % (words | {"since": run.figures["since"]})


def _months_to_read(today: date) -> list[date]:
    """This month and the last, and any earlier one still to settle or lately credited."""
    proposals = CreditProposal.objects.all()
    waiting = proposals.filter(status=CreditProposal.Status.PROPOSED)
    credited = proposals.filter(
        status=CreditProposal.Status.APPROVED,
        decided_at__date__gte=today - _WATCHED_AFTER_CREDIT,
    )
    findings = Finding.objects.unresolved().filter(subject=SUBJECT, kind=NOT_PLAYED)
    return sorted(
        {add_months(today, -1), add_months(today, 0)}
        | set(waiting.values_list("month", flat=True))
        | set(credited.values_list("month", flat=True))
        | set(undone_by_voiding(proposals).values_list("month", flat=True))
        | {
            date.fromisoformat(f"{values['month']}-01")
            for values in findings.values_list("values", flat=True)
        }
    )


def _compared(compared_months: list[PlayedMonth]) -> Comparison:
    def propose() -> None:
        for compared in compared_months:
            propose_credits(compared)

    played = sum(len(compared.played) for compared in compared_months)
    missed = sum(len(compared.missed) for compared in compared_months)
    shown = {day.placement_id for compared in compared_months for day in compared.played}
    short = {day.placement_id for compared in compared_months for day in compared.missed}
    months = {f"{compared.month:%Y-%m}" for compared in compared_months}
    return Comparison(
        ours=Tally(len(shown | short), played + missed),
        theirs=Tally(len(shown), played),
        observations=[each for compared in compared_months for each in observe_days(compared)],
        figures={
            "measured": True,
            "since": compared_months[0].month,
            "played": played,
            "missed": missed,
            "without_screen": sum(compared.without_screen for compared in compared_months),
        },
        unjudged=lambda finding: finding.values.get("month") not in {None, *months},
        record=propose,
    )
