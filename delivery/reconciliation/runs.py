"""Running a reconciler: read both sides, then record everything in one commit or nothing."""

import logging
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Finding, Run
from delivery.models.reconciliation import OPEN_CHANGES
from delivery.reconciliation.base import (
    Comparison,
    Progress,
    Reconciler,
    UnreadableError,
    load_reconcilers,
)
from delivery.reconciliation.findings import open_finding, record_findings, storable
from delivery.reconciliation.resolving import repair_findings
from portal.db.locks import Lock, changing_findings, holding_by_connection
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User

__all__ = ["fail_abandoned_runs", "headline", "open_finding", "open_findings_of", "reconcile"]

logger = logging.getLogger(__name__)


def reconcile(
    subject: str,
    *,
    repair: bool = False,
    user: User | None = None,
    progress: Progress = lambda rows: None,
    at: datetime | None = None,
) -> Run:
    """Compare and store a run, after any other run of this subject has ended.

    A side that cannot be read gives a failed run, not an exception. `at` dates a sample run.
    """
    reconciler = load_reconcilers()[subject]
    with holding_by_connection(Lock.RUN, part=subject):  # A run uses the network.
        _fail_running(subject)
        run = Run.objects.create(subject=subject, started_by=user, started_at=at or timezone.now())
        try:
            found = reconciler.compare(progress)
            _record(run, reconciler, found, at=at or timezone.now())
        except Exception as error:  # noqa: BLE001 - the run records it
            _fail(Run.objects.filter(pk=run.pk), _explain(error), at=at or timezone.now())
        run.refresh_from_db()
        if repair and run.status == Run.Status.FINDINGS:
            safe = [kind.name for kind in reconciler.kinds if kind.repairable]
            repair_findings(open_findings_of(run).filter(kind__in=safe), by=user)
    return run


def open_findings_of(run: Run) -> QuerySet[Finding]:
    """Those that were open when the run ended."""
    return Finding.objects.filter(sightings__run=run, sightings__change__in=OPEN_CHANGES).order_by(
        "kind", "key"
    )


def headline(run: Run) -> str:
    if run.status == Run.Status.RUNNING:
        return _("Both sides are still being read.")
    if run.status == Run.Status.FAILED:
        return _("Nothing was compared, and no finding was changed. %(error)s") % {
            "error": run.error
        }
    return load_reconcilers()[run.subject].headline(run)


def fail_abandoned_runs() -> None:
    """A run's lock dies with its process, so a running run whose lock is free was cut off."""
    running = Run.objects.filter(status=Run.Status.RUNNING)
    for subject in set(running.values_list("subject", flat=True)):
        with holding_by_connection(Lock.RUN, part=subject, wait=False) as held:
            if held:
                _fail_running(subject)


@transaction.atomic
def _record(run: Run, reconciler: Reconciler, found: Comparison, *, at: datetime) -> None:
    found.record()  # First, since the findings' lock is always the last one taken.
    with changing_findings():
        record_findings(run, reconciler, found, at=at)
        run.open_count = run.sightings.filter(change__in=OPEN_CHANGES).count()
        nothing_found = Run.Status.PARTIAL if found.is_partial else Run.Status.CLEAN
        run.status = Run.Status.FINDINGS if run.open_count else nothing_found
        run.ours_count, run.ours_total = found.ours.count, found.ours.total
        if found.theirs:
            run.theirs_count, run.theirs_total = found.theirs.count, found.theirs.total
        run.figures, run.finished_at = storable(dict(found.figures)), at
        run.save()


def _explain(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return str(error) or _("One side could not be read whole.")
    if isinstance(error, DATABASE_ERRORS):
        return classify(error).message
    logger.error("A reconciliation failed", exc_info=error)
    return _(
        "Keiji itself failed with %(error)s. A developer will find the details in the log."
    ) % {"error": type(error).__name__}


def _fail_running(subject: str) -> None:
    cut_off = _("The run was stopped before it finished. Run it again.")
    _fail(Run.objects.filter(subject=subject), cut_off, at=timezone.now())


def _fail(runs: QuerySet[Run], error: str, *, at: datetime) -> None:
    runs.filter(status=Run.Status.RUNNING).update(
        status=Run.Status.FAILED, error=storable(error), finished_at=at
    )
