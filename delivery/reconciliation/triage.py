"""What people do to findings. Each act leaves a note with their name."""

from collections.abc import Callable

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Finding, FindingNote
from delivery.reconciliation import recording
from delivery.reconciliation.owners import settle_owners
from portal.console.bulk import BulkResult
from portal.db.locks import changing_findings
from portal.models import User

Action = FindingNote.Action
State = Finding.State
# Changes a finding, or returns why it cannot.
Change = Callable[[Finding], str | None]


def accept(findings: QuerySet[Finding], *, by: User, reason: str) -> BulkResult[Finding]:
    """It stays out of the open list until a run sees other values."""

    def change(finding: Finding) -> str | None:
        if finding.state != State.OPEN:
            return _("It is not open.")
        finding.state, finding.accept_reason = State.ACCEPTED, reason
        return None

    return _apply(findings, change, action=Action.ACCEPTED, text=reason, by=by)


def withdraw_acceptance(findings: QuerySet[Finding], *, by: User) -> BulkResult[Finding]:
    def change(finding: Finding) -> str | None:
        if finding.state != State.ACCEPTED:
            return _("It is not accepted.")
        recording.reopen(finding, at=timezone.now())
        return None

    return _apply(findings, change, action=Action.REOPENED, text="", by=by)


def assign(findings: QuerySet[Finding], *, to: User | None, by: User) -> BulkResult[Finding]:
    """With nobody named, the usual rule chooses again."""

    def change(finding: Finding) -> str | None:
        if finding.state == State.CLOSED:
            return _("It is closed.")
        finding.owner, finding.owner_chosen = to, to is not None
        return None

    with changing_findings():
        chosen = Finding.objects.filter(pk__in=list(findings.values_list("pk", flat=True)))
        outcome = _apply(chosen, change, action=Action.ASSIGNED, text=str(to or ""), by=by)
        settle_owners(chosen.unresolved())
    return outcome


def add_note(findings: QuerySet[Finding], *, by: User, text: str) -> BulkResult[Finding]:
    notes = (FindingNote(finding=finding, text=text, made_by=by) for finding in findings)
    return BulkResult([note.finding for note in FindingNote.objects.bulk_create(notes)])


def _apply(
    findings: QuerySet[Finding], change: Change, *, action: str, text: str, by: User
) -> BulkResult[Finding]:
    outcome = BulkResult[Finding]()
    with changing_findings():
        for finding in findings.all():  # Read again, now that no run can be writing.
            if obstacle := change(finding):
                outcome.skipped.append((finding, obstacle))
                continue
            finding.save()
            finding.notes.create(action=action, text=text, made_by=by)
            outcome.done.append(finding)
    return outcome
