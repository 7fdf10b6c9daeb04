"""What the reconcile commands share. A subclass sets `subject` and `help`."""

from typing import Any, ClassVar

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from delivery.models import Finding, FindingNote, Run
from delivery.reconciliation.base import describe
from delivery.reconciliation.runs import headline, open_findings_of, reconcile
from portal.project.commands import Report, ReportingCommand

LINES_SHOWN = 50


class ReconcileCommand(ReportingCommand):
    subject: ClassVar[str]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--repair", action="store_true", help="Also mend what is safe to mend.")

    def run(self, **options: Any) -> Report:
        with self.progress(unit="row") as bar:
            run = reconcile(self.subject, repair=options["repair"], progress=bar.update)
        return report_of(run)


def report_of(run: Run) -> Report:
    findings = open_findings_of(run)
    tried = FindingNote.objects.filter(finding__in=findings, made_at__gte=run.started_at)
    repaired = tried.filter(action=FindingNote.Action.REPAIRED).count()
    refused = [
        f"{note.finding}: {note.text}"
        for note in tried.filter(action=FindingNote.Action.NOT_REPAIRED).select_related("finding")
    ]
    data = {
        "status": run.status,
        "ours": {"count": run.ours_count, "total": run.ours_total},
        "theirs": {"count": run.theirs_count, "total": run.theirs_total},
        "findings": [
            {"kind": kind, "key": key, "owner": owner}
            for kind, key, owner in findings.values_list("kind", "key", "owner__username")
        ],
        "repaired": repaired,
        "warnings": refused,
        "errors": [run.error] if run.error else [],
    }
    lines = [headline(run), *map(_line, findings.select_related("owner")[:LINES_SHOWN])]
    if (more := (run.open_count or 0) - LINES_SHOWN) > 0:
        lines.append(_("The report in the admin lists %(count)d more.") % {"count": more})
    if repaired:
        lines.append(
            _("Repaired: %(count)d. The next run closes what is gone.") % {"count": repaired}
        )
    return Report(
        data,
        "\n".join([*lines, *refused[:LINES_SHOWN]]),
        needs_attention=run.status == Run.Status.FINDINGS,
        failed=run.status == Run.Status.FAILED,
    )


def _line(finding: Finding) -> str:
    return f"  {finding.kind}: {describe(finding)} [{finding.owner or _('no owner')}]"
