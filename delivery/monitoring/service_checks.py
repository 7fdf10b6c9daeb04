"""Whether the worker, the cron entry and the alerts themselves are working."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Max, Min, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.daily.runner import StepStatus
from delivery.daily.titles import title_of
from delivery.models import AlertRecipient, DailyRun, Heartbeat, OutboxItem
from delivery.monitoring.alerts import ALERT_MAIL, ALERT_SLACK
from delivery.monitoring.checks import Concern, Moment, Reading, status_check
from delivery.monitoring.outbox_checks import VIEW_OUTBOX, held_kinds
from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.outbox.explain import outbox_url
from delivery.outbox.handlers import load_handlers
from portal.console.display import Tone, record_url

WORKER_SILENT_AFTER = timedelta(minutes=5)
DAILY_LATE_AFTER = timedelta(hours=26)
VIEW_DAILY = "delivery.view_dailyrun"


@status_check(VIEW_OUTBOX)
def worker_silent_seconds() -> Reading:
    return _silence(
        last=Heartbeat.objects.aggregate(at=Max("seen_at"))["at"],
        limit=WORKER_SILENT_AFTER,
        label=_("Worker last seen"),
        cause=Cause(
            _("No worker is running, so ads, mail and card payments wait."),
            _("Start “keiji serve” or “keiji process_outbox --watch”."),
            ADMINISTRATOR,
        ),
        url=outbox_url(state="unfinished"),
    )


@status_check(VIEW_DAILY)
def daily_age_seconds() -> Reading:
    return _silence(
        last=DailyRun.objects.aggregate(at=Max("finished_at"))["at"],
        limit=DAILY_LATE_AFTER,
        label=_("Last daily run"),
        cause=Cause(
            _("The daily run has not finished in the last day."),
            _("Run “keiji daily”, which catches up, and check its cron entry."),
            ADMINISTRATOR,
        ),
        url=reverse("admin:delivery_dailyrun_changelist"),
    )


@status_check(VIEW_DAILY)
def failed_daily_steps() -> Reading:
    run = DailyRun.objects.filter(finished_at__isnull=False).first()
    if run is None:
        return Reading(0)
    return Reading.of(
        Concern(
            key=step["name"],
            cause=Cause(
                _("The daily step “%(name)s” failed.") % {"name": title_of(step["name"])},
                _("Mend this, and run “keiji daily” again: %(detail)s") % step,
                ADMINISTRATOR,
            ),
            url=record_url(DailyRun, run.pk),
            since=run.finished_at,
        )
        for step in run.steps
        if step["status"] == StepStatus.FAILED
    )


@status_check("delivery.view_alertrecipient", alerts=False)
def nobody_to_alert() -> Reading:
    if settings.SLACK_WEBHOOK_URL:
        return Reading(0)
    if not AlertRecipient.objects.filter(is_active=True).exists():
        next_step = _("Add an alert recipient, or set SLACK_WEBHOOK_URL.")
    elif load_handlers()[ALERT_MAIL].missing_setting():
        next_step = _("Set EMAIL_URL, so that the recipients can be reached.")
    else:
        return Reading(0)
    cause = Cause(_("Nobody would hear of an alert."), next_step, ADMINISTRATOR)
    url = reverse("admin:delivery_alertrecipient_changelist")
    return Reading.of([Concern(cause=cause, url=url, tone=Tone.WARNING)])


@status_check(VIEW_OUTBOX, alerts=False)
def undelivered_alerts() -> Reading:
    cause = Cause(
        _("Alerts that cannot go out"),
        _("Each says what it waits for. Mend that."),
        ADMINISTRATOR,
    )
    stuck = OutboxItem.objects.unfinished().filter(
        Q(state__in=["failed", "dead"]) | Q(kind__in=held_kinds())
    )
    return Reading.of(
        Concern(
            key=kind,
            cause=cause,
            count=stuck.filter(kind=kind).count(),
            url=outbox_url(kind=kind, state="unfinished"),
        )
        for kind in (ALERT_MAIL, ALERT_SLACK)
    )


def _silence(
    *, last: datetime | None, limit: timedelta, label: str, cause: Cause, url: str
) -> Reading:
    """What has never run is shown at once, but alerts only once it has had time to."""
    installed = MigrationRecorder.Migration.objects.aggregate(at=Min("applied"))["at"]
    silence = timezone.now() - (last or installed)
    late = silence > limit
    tone = Tone.BAD if late else Tone.WARNING
    concern = Concern(cause=cause, url=url, since=last, alerts=late, tone=tone)
    return Reading(
        max(0, int(silence.total_seconds())),
        [concern] if late or last is None else [],
        Moment(label, last, url) if last else None,
    )
