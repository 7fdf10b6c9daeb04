"""A run as people read it, on a page and in a spreadsheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Case, Count, F, OuterRef, QuerySet, Subquery, When
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from delivery.models import Finding, FindingNote, Run, Sighting
from delivery.models.reconciliation import OPEN_CHANGES
from delivery.reconciliation.base import FindingKind, load_reconcilers
from delivery.reconciliation.runs import headline
from portal.console.display import Tone, badge, name_some
from portal.sheets.export import Sheet

ROWS_PER_TABLE = 100

Change = Sighting.Change
_COMPARED = (Run.Status.CLEAN, Run.Status.PARTIAL, Run.Status.FINDINGS)
_RUN_TONES: dict[str, Tone] = {
    Run.Status.RUNNING: Tone.BUSY,
    Run.Status.CLEAN: Tone.GOOD,
    Run.Status.PARTIAL: Tone.QUIET,
    Run.Status.FINDINGS: Tone.WARNING,
    Run.Status.FAILED: Tone.BAD,
}
_CHANGE_TONES: dict[str, Tone] = {
    Change.NEW: Tone.BAD,
    Change.REOPENED: Tone.BAD,
    Change.STILL_OPEN: Tone.WARNING,
    Change.RESOLVED: Tone.GOOD,
    Change.ACCEPTED: Tone.QUIET,
}
_NEW_FIRST = Case(*(When(change=change, then=rank) for rank, change in enumerate(_CHANGE_TONES)))


def run_badge(run: Run) -> str:
    return badge(run.get_status_display(), _RUN_TONES[run.status])


@dataclass(frozen=True)
class Line:
    sighting: Sighting
    kind: FindingKind

    @property
    def finding(self) -> Finding:
        return self.sighting.finding

    @property
    def description(self) -> str:
        return self.kind.describe(self.sighting.values)

    @property
    def acceptance(self) -> str:
        """Who had accepted it at the time, and why."""
        known = vars(self.sighting)
        if not known.get("accepted_because"):
            return ""
        return _("Accepted by %(accepted_by)s: %(accepted_because)s") % known

    @property
    def badge(self) -> str:
        return badge(self.sighting.get_change_display(), _CHANGE_TONES[self.sighting.change])


@dataclass(frozen=True, kw_only=True)
class Table:
    report: "RunReport"
    sightings: QuerySet[Sighting]
    count: int
    kind: FindingKind | None = None  # Set when all its rows have one cause.

    def lines(self) -> list[Line]:
        return [self.report.line(sighting) for sighting in self.sightings[:ROWS_PER_TABLE]]

    def next_step(self) -> str:
        """For the finding with the most left to do, since some may have been repaired since."""
        neediest = self.sightings.order_by(
            Case(When(finding__state=Finding.State.OPEN, then=0), default=1),
            Case(When(finding__repaired_at__gte=F("finding__last_seen_at"), then=1), default=0),
        )[0]
        return self.report.line(neediest).kind.next_step_for(neediest.finding)

    def left_out(self) -> int:
        return max(0, self.count - ROWS_PER_TABLE)

    def owners(self) -> str:
        names = self.sightings.values_list("finding__owner__username", flat=True)
        distinct = names.order_by("finding__owner__username").distinct()
        return name_some([name or _("Nobody") for name in distinct])


class RunReport:
    """Values are those of the run's day. Owners are today's, since they are who must act."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.reconciler = load_reconcilers()[run.subject]
        self.headline = headline(run)
        self.badge = run_badge(run)
        self.compared = run.status in _COMPARED
        self.has_sides = self.compared and self.reconciler.has_sides(run)
        # Notes are never changed, so the last acceptance before the run is the one it saw.
        acceptances = FindingNote.objects.filter(
            finding=OuterRef("finding"),
            action=FindingNote.Action.ACCEPTED,
            made_at__lte=run.finished_at or run.started_at,
        ).order_by("-pk")
        self._sightings = (
            run.sightings.select_related("finding__owner", "finding__advertiser")
            .annotate(
                accepted_by=_if_accepted(acceptances, "made_by__username"),
                accepted_because=_if_accepted(acceptances, "text"),
            )
            .order_by(_NEW_FIRST, "finding__kind", "finding_id")
        )

    def line(self, sighting: Sighting) -> Line:
        return Line(sighting, self.reconciler.kind(sighting.finding.kind))

    @cached_property
    def previous(self) -> Run | None:
        """What “new” and “resolved” are measured against: a failed run compared nothing."""
        return Run.objects.filter(
            subject=self.run.subject,
            started_at__lt=self.run.started_at,
            status__in=_COMPARED,
        ).first()

    @cached_property
    def changes(self) -> dict[str, int]:
        counts = dict.fromkeys(Change.values, 0)
        counts.update(self.run.sightings.values_list("change").annotate(Count("pk")))
        counts[Change.NEW] += counts.pop(Change.REOPENED)
        return counts

    @cached_property
    def gap(self) -> dict[str, int]:
        """The other side less ours."""
        return {
            figure: getattr(self.run, f"theirs_{figure}") - getattr(self.run, f"ours_{figure}")
            for figure in ("count", "total")
        }

    @cached_property
    def causes(self) -> list[Table]:
        still_open = self._sightings.filter(change__in=OPEN_CHANGES)
        counts = still_open.values_list("finding__kind").annotate(count=Count("pk"))
        return [
            Table(
                report=self,
                sightings=still_open.filter(finding__kind=kind),
                count=count,
                kind=self.reconciler.kind(kind),
            )
            for kind, count in counts.order_by("-count", "finding__kind")
        ]

    def resolved(self) -> Table:
        return self._table_of(Change.RESOLVED)

    def accepted(self) -> Table:
        return self._table_of(Change.ACCEPTED)

    def sheets(self) -> list[Sheet]:
        summary = Sheet(
            name=_("Summary"),
            headings=[self.reconciler.title, self.run],
            rows=self._summary_rows(),
            widths=[30, 20, 20],
        )
        findings = Sheet(
            name=_("Findings"),
            headings=[
                *(
                    _("Number"),
                    pgettext("since the last run", "Change"),
                    _("Cause"),
                    _("What differs"),
                    _("Advertiser"),
                ),
                *(_("Key"), _("First seen"), _("Next step"), _("Owner")),
            ],
            rows=(_finding_row(self.line(each)) for each in self._sightings.iterator()),
            widths=[9, 12, 28, 70, 24, 20, 20, 50, 16],
        )
        return [summary, findings]

    def file_name(self) -> str:
        day = timezone.localdate(self.run.started_at)
        return f"reconciliation-{self.run.subject}-{day}-{self.run.pk}"

    def _table_of(self, change: str) -> Table:
        sightings = self._sightings.filter(change=change)
        return Table(report=self, sightings=sightings, count=self.changes[change])

    def _summary_rows(self) -> Iterator[Sequence[object]]:
        run, reconciler = self.run, self.reconciler
        yield _("Started"), run.started_at
        yield _("Status"), run.get_status_display()
        yield _("Verdict"), self.headline
        if self.has_sides:
            yield _("Side"), reconciler.count_unit or _("Count"), reconciler.unit or _("Total")
            yield _("Our records"), run.ours_count, run.ours_total
            yield reconciler.theirs_label or _("Their records"), run.theirs_count, run.theirs_total
        if self.compared:
            yield from ((Change(change).label, count) for change, count in self.changes.items())


def _finding_row(line: Line) -> Sequence[object]:
    finding = line.finding
    return (
        finding.pk,
        line.sighting.get_change_display(),
        line.kind.title,
        line.description,
        finding.advertiser,
        finding.key,
        finding.first_seen_at,
        line.acceptance or line.kind.next_step_for(finding),
        finding.owner or _("Nobody"),
    )


def _if_accepted(acceptances: QuerySet[FindingNote], field: str) -> Case:
    return Case(When(change=Change.ACCEPTED, then=Subquery(acceptances.values(field)[:1])))
