"""Asking a reconciler to mend findings, and keeping what came of each."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Finding, FindingNote
from delivery.reconciliation.base import (
    NotRepairedError,
    Reconciler,
    UnreadableError,
    load_reconcilers,
)
from delivery.reconciliation.recording import storable
from portal.admin.actions import Outcome
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User


def repair_findings(findings: Iterable[Finding], *, by: User | None) -> Outcome:
    """One that cannot be repaired does not stop the others. Only a later run closes any."""
    reconcilers = load_reconcilers()
    outcome = Outcome()
    for finding in findings:
        reconciler = reconcilers[finding.subject]
        obstacle = _obstacle(finding, reconciler) or _attempt(finding, reconciler, by=by)
        if obstacle:
            outcome.skipped.append((finding, obstacle))
        else:
            outcome.done += 1
    return outcome


def _obstacle(finding: Finding, reconciler: Reconciler) -> str | None:
    if finding.state != Finding.State.OPEN:
        return _("It is not open.")
    kind = reconciler.kind(finding.kind)
    if not kind.repairable:
        return _("This needs a person. %(next_step)s") % {"next_step": kind.next_step}
    return None


def _attempt(finding: Finding, reconciler: Reconciler, *, by: User | None) -> str | None:
    try:
        done = reconciler.repair(finding)
    except (NotRepairedError, UnreadableError) as error:
        reason = str(error)
    except DATABASE_ERRORS as error:
        reason = classify(error).message
    else:
        with transaction.atomic():
            Finding.objects.filter(pk=finding.pk).update(repaired_at=timezone.now())
            finding.notes.create(action=FindingNote.Action.REPAIRED, text=done or "", made_by=by)
        return None
    finding.notes.create(action=FindingNote.Action.NOT_REPAIRED, text=storable(reason), made_by=by)
    return reason
