"""What is done about findings: accepting, assigning and repairing. Each act leaves a note."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import groupby, islice
from operator import attrgetter

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Finding, FindingNote
from delivery.reconciliation.base import (
    Left,
    NotRepairedError,
    Reconciler,
    UnreadableError,
    load_reconcilers,
)
from delivery.reconciliation.findings import Owners, reopen, settle_owners, storable
from portal.console.bulk import BulkResult
from portal.db.locks import changing_findings
from portal.db_errors import classify
from portal.models import User

Action = FindingNote.Action
State = Finding.State
# Changes a finding, or returns why it cannot.
Change = Callable[[Finding], str | None]


BATCH = 100
_subject = attrgetter("subject")


def accept(
    findings: QuerySet[Finding], *, by: User, reason: str, seen: Collection[str] | None = None
) -> BulkResult[Finding]:
    """It stays out of the open list until a run sees other values.

    `seen` holds the fingerprints of what the person was shown; anything else is skipped.
    """

    reconcilers = load_reconcilers()

    def change(finding: Finding) -> str | None:
        if finding.state != State.OPEN:
            return _("It is not open.")
        reconciler = reconcilers.get(finding.subject)
        if reconciler and not (kind := reconciler.kind(finding.kind)).acceptable:
            return _("It needs an answer on its page. %(next_step)s") % {
                "next_step": kind.next_step
            }
        if seen is not None and fingerprint(finding) not in seen:
            return _("It changed after you were shown it. Look at it again.")
        finding.state, finding.accept_reason = State.ACCEPTED, reason
        return None

    return _apply(findings, change, action=Action.ACCEPTED, text=reason, by=by)


def fingerprint(finding: Finding) -> str:
    return hashlib.sha256(repr((finding.pk, finding.values)).encode()).hexdigest()[:16]


def withdraw_acceptance(findings: QuerySet[Finding], *, by: User) -> BulkResult[Finding]:
    def change(finding: Finding) -> str | None:
        if finding.state != State.ACCEPTED:
            return _("It is not accepted.")
        reopen(finding, at=timezone.now())
        return None

    return _apply(findings, change, action=Action.REOPENED, text="", by=by)


def assign(findings: QuerySet[Finding], *, to: User | None, by: User) -> BulkResult[Finding]:
    """With nobody named, the usual rule chooses again."""
    owners = Owners()

    def change(finding: Finding) -> str | None:
        if finding.state == State.CLOSED:
            return _("It is closed.")
        if to and not owners.can_act(to.pk, subject=finding.subject, kind=finding.kind):
            return _("%(name)s lacks the permission that its next step takes.") % {"name": to}
        finding.owner, finding.owner_chosen = to, to is not None
        return None

    with changing_findings():
        chosen = Finding.objects.filter(pk__in=list(findings.values_list("pk", flat=True)))
        result = _apply(chosen, change, action=Action.ASSIGNED, text=str(to or ""), by=by)
        settle_owners(chosen.unresolved())
    return result


def add_note(findings: QuerySet[Finding], *, by: User, text: str) -> BulkResult[Finding]:
    notes = (FindingNote(finding=finding, text=text, made_by=by) for finding in findings)
    return BulkResult([note.finding for note in FindingNote.objects.bulk_create(notes)])


def _apply(
    findings: QuerySet[Finding], change: Change, *, action: str, text: str, by: User
) -> BulkResult[Finding]:
    result = BulkResult[Finding]()
    with changing_findings():
        for finding in findings.all():  # Read again, now that no run can be writing.
            if obstacle := change(finding):
                result.skipped.append((finding, obstacle))
                continue
            finding.save()
            finding.notes.create(action=action, text=text, made_by=by)
            result.done.append(finding)
    return result


def repair_findings(findings: Iterable[Finding], *, by: User | None) -> BulkResult[Finding]:
    """One that cannot be repaired does not stop the others. Only a later run closes any."""
    reconcilers = load_reconcilers()
    result = BulkResult[Finding]()
    for subject, of_subject in groupby(sorted(findings, key=_subject), key=_subject):
        while batch := list(islice(of_subject, BATCH)):
            _repair_batch(batch, reconcilers[subject], result, by=by)
    return result


def _repair_batch(
    findings: list[Finding],
    reconciler: Reconciler,
    result: BulkResult[Finding],
    *,
    by: User | None,
) -> None:
    repair = reconciler.repairer_for([f for f in findings if not _obstacle(f, reconciler)], by=by)
    tried: dict[Finding, str] = {}
    for finding in findings:
        if finding.state == Finding.State.OPEN:  # Someone may have accepted it meanwhile.
            finding.refresh_from_db(fields=["state", "repaired_at"])
        if obstacle := _obstacle(finding, reconciler):
            result.skipped.append((finding, obstacle))
            continue
        try:
            tried[finding] = repair(finding) or ""
        except Exception as error:  # noqa: BLE001 - it is logged and noted, and the others go on
            _refuse(finding, _why(error), result, by=by)
    report_repairs(tried, reconciler, result, by=by)


def report_repairs(
    tried: Mapping[Finding, str],
    reconciler: Reconciler,
    result: BulkResult[Finding],
    *,
    by: User | None,
) -> None:
    """Look at what came of each repair, and note it. `tried` says what was done."""
    now = timezone.now()
    Finding.objects.filter(pk__in=[each.pk for each in tried]).update(repaired_at=now)
    try:
        checked = reconciler.check_repairs(list(tried), by=by) if tried else {}
    except Exception as error:  # noqa: BLE001 - as above
        unknown = _("It was sent again, but what came of it is not known. %(cause)s")
        left = Left(unknown % {"cause": _why(error)}, pending=True)
        checked = {each.pk: left for each in tried}
    for finding, done in tried.items():
        stored = Finding.objects.filter(pk=finding.pk)
        with transaction.atomic():
            if still := checked.get(finding.pk):
                if not still.pending:
                    stored.update(last_seen_at=timezone.now())
                _refuse(finding, still.text, result, by=by)
                continue
            text = done
            if finding.pk in checked:
                stored.update(mended_at=timezone.now())
                text = " ".join([done, _("Mended: the other side was read again, and agrees.")])
            finding.notes.create(action=Action.REPAIRED, text=text.strip(), made_by=by)
            result.done.append(finding)


def _obstacle(finding: Finding, reconciler: Reconciler) -> str | None:
    if finding.state != Finding.State.OPEN:
        return _("It is not open.")
    kind = reconciler.kind(finding.kind)
    if not kind.repairable:
        return _("This needs a person. %(next_step)s") % {"next_step": kind.next_step}
    return None


def _why(error: Exception) -> str:
    told = isinstance(error, NotRepairedError | UnreadableError)
    return str(error) if told else classify(error).message


def _refuse(finding: Finding, reason: str, result: BulkResult[Finding], *, by: User | None) -> None:
    """A command that is refused as it was last time dates that note anew, for its run to report."""
    result.skipped.append((finding, reason))
    refusal = {"action": FindingNote.Action.NOT_REPAIRED, "text": storable(reason), "made_by": by}
    last = finding.notes.order_by("-pk").values("pk")[:1]
    repeated = finding.notes.filter(pk__in=last, made_at__gte=finding.opened_at, **refusal)
    if by or not repeated.update(made_at=timezone.now()):
        finding.notes.create(**refusal)
