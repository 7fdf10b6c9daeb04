"""What reconciliation has found, and whether it could look."""

from django.db.models import Count
from django.urls import reverse
from django.utils.translation import gettext as _

from delivery.models import Finding, Run
from delivery.monitoring.checks import Concern, Reading, status_check
from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.reconciliation.base import load_reconcilers
from portal.console.display import Tone, record_url


@status_check("delivery.view_finding")
def open_findings() -> Reading:
    """One concern a subject. The causes within it are in each owner's digest."""
    titles = {subject: each.title for subject, each in load_reconcilers().items()}
    counts = Finding.objects.open().values_list("subject").annotate(count=Count("*"))
    return Reading.of(
        Concern(
            key=subject,
            cause=Cause(
                _("%(subject)s: open findings") % {"subject": titles.get(subject, subject)},
                _("Follow the next step on each finding."),
                _("Their owners"),
            ),
            count=count,
            url=reverse(
                "admin:delivery_finding_changelist", query={"state": "open", "subject": subject}
            ),
            tone=Tone.WARNING,
        )
        for subject, count in counts.order_by("subject")
    )


# One that fails under cron is alerted as a failed daily step.
@status_check("delivery.view_run", alerts=False)
def failed_reconciliations() -> Reading:
    ended = Run.objects.exclude(status=Run.Status.RUNNING)
    return Reading.of(
        Concern(
            key=subject,
            cause=Cause(
                _("%(subject)s: the last reconciliation failed.") % {"subject": reconciler.title},
                _("Mend this, and run it again: %(error)s") % {"error": run.error},
                ADMINISTRATOR,
            ),
            url=record_url(Run, run.pk),
            since=run.finished_at,
        )
        for subject, reconciler in load_reconcilers().items()
        if (run := ended.filter(subject=subject).first()) and run.status == Run.Status.FAILED
    )
