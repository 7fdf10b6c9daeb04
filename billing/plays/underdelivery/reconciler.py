"""The reconciler of plays, as runs and reports know it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing.invoicing.calendar import add_months, months_between
from billing.models import CreditProposal
from billing.plays.underdelivery import findings
from billing.plays.underdelivery.compare import (
    Shortfall,
    find_shortfall,
    reading_plays,
    watched_spans,
)
from billing.plays.underdelivery.findings import KINDS, SUBJECT
from billing.plays.underdelivery.proposing import propose_credits, undone_by_voiding
from delivery.models import Finding, Run
from delivery.protocol import ScreenContact
from delivery.publishing.transport import NotMeasuredError
from delivery.reconciliation.base import Comparison, Progress, Reconciler, Tally
from portal.db.locks import bookkeeping
from portal.formats.dates import day_text
from portal.project.signage import is_kimiterrace
from portal.schools.days import spans_reopened

Status = CreditProposal.Status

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
        try:
            with reading_plays() as transport:
                screens = transport.read_screens()
                watched = watched_spans(screens)
                shortfalls = [
                    find_shortfall(
                        transport,
                        month,
                        watched=watched,
                        today=today,
                        contracts=only,
                        progress=progress,
                    )
                    for month, only in _months_to_read(today)
                ]
        except NotMeasuredError:
            return replace(_NOT_MEASURED, is_partial=is_kimiterrace())
        return _compared(shortfalls, screens, today=today)

    def has_sides(self, run: Run) -> bool:
        return bool(run.figures["measured"])

    def headline(self, run: Run) -> str:
        if not self.has_sides(run):
            return _("Not measured: the receiver does not report what was played.")
        message = _(
            "School-days since %(since)s: %(played)s played, %(missed)s missed, "
            "%(without_screen)s not measured; %(to_fix)s to fix"
        )
        counts = {name: run.figures[name] for name in ("played", "missed", "without_screen")}
        words = {name: f"{n:,}" for name, n in (counts | {"to_fix": run.open_count}).items()}
        return message % (words | {"since": day_text(run.figures["since"])})


def _months_to_read(today: date) -> list[tuple[date, set[UUID] | None]]:
    """Each month, with the only contracts that need it, or None for all.

    All are read since the month before the last run, where a holiday is still in question, and
    where a day has become a school day.
    """
    last = Run.objects.filter(subject=SUBJECT, figures__measured=True).first()
    last_day = min(timezone.localdate(last.started_at), today) if last else today
    first = min(last_day.replace(day=1), add_months(today, -1))
    whole = {add_months(first, n) for n in range(months_between(first, today) + 1)}
    asking = Finding.objects.open().filter(subject=SUBJECT, kind=findings.MOST_SCHOOLS_DARK)
    whole |= {day.replace(day=1) for each in asking for day in findings.dates_in(each.values)}
    if last:
        whole |= _months_with_new_school_days(since=last.started_at, before=first)
    if last and "dark_days" not in last.figures:  # An older release noted none.
        waiting = CreditProposal.objects.filter(status=Status.PROPOSED)
        whole |= set(waiting.values_list("month", flat=True))
    proposals = CreditProposal.objects.exclude(month__in=whole)
    unsettled = proposals.filter(
        Q(status=Status.PROPOSED)
        | Q(status=Status.APPROVED, decided_at__date__gte=today - _WATCHED_AFTER_CREDIT)
        | Q(status=Status.WITHDRAWN, decided_at__date__gte=last_day)
        | Q(pk__in=undone_by_voiding(proposals))
    )
    some = defaultdict(set)
    for month, contract in unsettled.values_list("month", "contract"):
        some[month].add(contract)
    return [(month, some.get(month)) for month in sorted(whole | some.keys())]


def _months_with_new_school_days(*, since: datetime, before: date) -> set[date]:
    """Of the earlier months, only those that some run has read."""
    first_run = Run.objects.filter(subject=SUBJECT, figures__measured=True).earliest("started_at")
    oldest = add_months(timezone.localdate(first_run.started_at), -1)
    spans = spans_reopened(since=since)
    months = (add_months(oldest, n) for n in range(months_between(oldest, before)))
    return {m for m in months if any(first.replace(day=1) <= m <= last for first, last in spans)}


def _compared(
    shortfalls: list[Shortfall], screens: Sequence[ScreenContact], *, today: date
) -> Comparison:
    def record() -> None:
        with bookkeeping():
            for shortfall in shortfalls:
                shortfall.store_dark_days()
                propose_credits(shortfall)

    causes = findings.Causes(shortfalls)
    of_screens = list(findings.observe_screens(screens, today=today, told_until=causes.told_until))
    unplayable = {UUID(each.key) for each in of_screens if each.kind == findings.WILL_NOT_PLAY}
    whole = [each for each in shortfalls if each.contracts is None]
    played = sum(each.played for each in whole)
    missed = sum(len(days) for each in whole for days in each.missed.values())
    shown = {placement for each in whole for placement in each.placements_played}
    short = {day.placement_id for each in whole for day in each.all_missed()}
    months = {f"{each.month:%Y-%m}" for each in whole}
    return Comparison(
        ours=Tally(len(shown | short), played + missed),
        theirs=Tally(len(shown), played),
        observations=findings.as_accepted(
            [*of_screens, *causes.observations(unplayable=unplayable)]
        ),
        figures={
            "measured": True,
            "since": whole[0].month,
            "played": played,
            "missed": missed,
            "dark_days": sum(len(each.dark) for each in whole),
            "without_screen": sum(each.without_screen for each in whole),
        },
        # No counts undo it, so it waits for a person however old it grows.
        unjudged=lambda finding: (
            finding.kind == findings.CREDITED_BUT_PLAYED and finding.values["month"] not in months
        ),
        record=record,
    )
