"""Delivery's status checks: the outbox, reconciliation, the worker, cron and the alerts."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Count, Max, Min, Q
from django.db.models.functions import TruncHour
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import (
    AlertRecipient,
    DailyRun,
    Destination,
    Finding,
    Heartbeat,
    OutboxItem,
    Run,
)
from delivery.operations.alert_handlers import ALERT_MAIL, ALERT_SLACK
from delivery.operations.checks import Concern, Moment, Reading, status_check
from delivery.operations.daily import StepStatus, title_of
from delivery.operations.runbook import ADVICE
from delivery.outbox import destinations
from delivery.outbox.causes import ADMINISTRATOR, ASKED_TO_WAIT, Cause
from delivery.outbox.explain import Kinds, outbox_url
from delivery.outbox.handlers import load_handlers
from delivery.publishing.standing import late_removals
from delivery.reconciliation.base import load_reconcilers
from delivery.schools import screens
from portal.console.display import Tone, list_url, name_some, record_url
from portal.console.home import Task
from portal.models import Booking, Placement, User

LONGEST_WAIT = timedelta(minutes=15)
REMOVAL_LATE_AFTER = timedelta(seconds=30)
VIEW_OUTBOX = "delivery.view_outboxitem"
WORKER_SILENT_AFTER = timedelta(minutes=5)
DAILY_LATE_AFTER = timedelta(hours=26)
VIEW_DAILY = "delivery.view_dailyrun"


@status_check("portal.view_placement")
def ads_still_shown() -> Reading:
    """Shown from the first moment. It alerts once the removal has stopped, or is late."""
    if not (late := late_removals(today=timezone.localdate())):
        return Reading(0)
    first = late[0]
    words = {"schools": name_some(first.schools), "ad": first.placement or first.placement_id}
    cause = Cause(
        _("This ad is still on screens at %(schools)s: %(ad)s") % words,
        _("Open the placement to see what holds it up. If it is urgent, ring the schools."),
    )
    concern = Concern(
        cause=cause,
        url=record_url(Placement, first.placement_id)
        if first.placement
        else outbox_url(q=str(first.placement_id)),
        count=len(late),
        since=first.asked_at,
        alerts=timezone.now() - first.asked_at > REMOVAL_LATE_AFTER
        or not all(each.is_on_its_way for each in late),
    )
    return Reading.of([concern])


@status_check(VIEW_OUTBOX)
def dead_items() -> Reading:
    kinds = Kinds()
    groups = OutboxItem.objects.dead().values_list("kind", "reason").annotate(count=Count("*"))
    return Reading.of(
        Concern(
            key=f"{kind}:{reason}",
            cause=_about(kinds.label(kind), kinds.cause(kind, reason)),
            count=count,
            url=outbox_url(state="dead", kind=kind, cause=reason),
        )
        for kind, reason, count in groups.order_by("-count", "kind", "reason")
    )


@status_check(VIEW_OUTBOX)
def oldest_due_seconds() -> Reading:
    """Items held by a pause or a missing setting count, but are another check's concern."""
    oldest = dict(OutboxItem.objects.due().values_list("kind").annotate(at=Min("due_at")))
    if not oldest:
        return Reading(0)
    now, url, held = timezone.now(), outbox_url(state="due"), held_kinds()
    cause = Cause(
        _("Outbox items have been due for a long time."),
        _("Check that a worker is running. If it is only busy, start another."),
        ADMINISTRATOR,
    )
    late = [at for kind, at in oldest.items() if kind not in held and now - at > LONGEST_WAIT]
    first = min(oldest.values())
    return Reading(
        max(0, int((now - first).total_seconds())),
        [Concern(cause=cause, url=url, since=min(late))] if late else [],
        Moment(_("Oldest item still to send"), first, url),
    )


@status_check("delivery.view_destination")
def paused_destinations() -> Reading:
    kinds = Kinds()
    return Reading.of(
        Concern(
            key=destination.name,
            cause=_about(
                _("%(destination)s is paused")
                % {"destination": kinds.destination_label(destination)},
                kinds.destination_cause(destination),
                waiting=True,
            ),
            url=record_url(Destination, destination.pk),
            since=destination.paused_at,
            alerts=not _is_briefly_throttled(destination),
        )
        for destination in destinations.paused()
    )


@status_check(VIEW_OUTBOX)
def waiting_for_settings() -> Reading:
    return Reading.of(
        Concern(
            key=kind,
            cause=Cause(
                _("%(kind)s: waits until %(setting)s is set")
                % {"kind": handler.label, "setting": setting},
                _("Set it, and restart Keiji. Nothing is lost meanwhile."),
                ADMINISTRATOR,
            ),
            count=OutboxItem.objects.in_flight().filter(kind=kind).count(),
            url=outbox_url(kind=kind, state="pending"),
            tone=Tone.WARNING,
        )
        for kind, handler in load_handlers().items()
        if (setting := handler.missing_setting())
    )


@status_check("portal.view_booking", alerts=False)
def waiting_bookings() -> Reading:
    cause = Cause(
        _("Bookings that wait for their school to be connected"),
        _("Run “Connect to the receiver” on those schools."),
    )
    url = reverse("admin:portal_booking_changelist", query={"state": "waiting"})
    count = Booking.objects.waiting().count()
    return Reading.of([Concern(cause=cause, count=count, url=url, tone=Tone.WARNING)])


# A screen that stays silent for a whole school day becomes a finding, which is what alerts.
@status_check("portal.view_school", alerts=False)
def silent_screens() -> Reading:
    silent = screens.silent_screens(now=timezone.now())
    schools = sorted({screen.school.name for screen in silent})
    cause = Cause(
        _("Screens that are silent during school hours, at %(schools)s")
        % {"schools": name_some(schools)},
        _("Ring the school to check the power and the network. If it has no school, add a break."),
    )
    url = list_url("portal_school", needs="screens")
    return Reading.of([Concern(cause=cause, count=len(silent), url=url, tone=Tone.WARNING)])


@status_check("portal.view_school", alerts=False)
def old_browsers() -> Reading:
    too_old = screens.too_old_screens(now=timezone.now())
    schools = sorted({screen.school.name for screen in too_old})
    cause = Cause(
        _("Screens whose browser is too old to play ads, at %(schools)s")
        % {"schools": name_some(schools)},
        ADVICE["old_browsers"].next_step,
    )
    url = list_url("portal_school", needs="browsers")
    return Reading.of([Concern(cause=cause, count=len(too_old), url=url, tone=Tone.WARNING)])


def held_kinds() -> set[str]:
    """The kinds of item that no worker will claim for now."""
    paused = set(destinations.paused().values_list("name", flat=True))
    return {
        kind
        for kind, handler in load_handlers().items()
        if handler.destination in paused or handler.missing_setting()
    }


def _about(subject: str, cause: Cause, *, waiting: bool = False) -> Cause:
    next_step = cause.step_while_waiting if waiting else cause.next_step
    return Cause(f"{subject}: {cause.summary}", next_step, cause.who)


def _is_briefly_throttled(destination: Destination) -> bool:
    return (
        destination.reason in {"http_429", ASKED_TO_WAIT}
        and destination.paused_at is not None
        and timezone.now() - destination.paused_at < LONGEST_WAIT
    )


@status_check("delivery.view_finding")
def open_findings() -> Reading:
    """One concern a subject, as a rule. The causes within it are in each owner's digest."""
    reconcilers = load_reconcilers()
    apart = [subject for subject, each in reconcilers.items() if each.alerts_by_cause]
    findings = Finding.objects.needing_someone()
    counts = findings.exclude(subject__in=apart).values_list("subject").annotate(count=Count("*"))
    concerns = [
        Concern(
            key=subject,
            cause=Cause(
                _("%(subject)s: open findings")
                % {"subject": reconcilers[subject].title if subject in reconcilers else subject},
                _("Follow the next step on each finding."),
                _("Their owners"),
            ),
            count=count,
            url=list_url("delivery_finding", state="open", subject=subject),
            tone=Tone.WARNING,
        )
        for subject, count in counts.order_by("subject")
    ]
    by_hour = findings.filter(subject__in=apart).annotate(hour=TruncHour("opened_at"))
    for subject, name, hour, count, since in (
        by_hour.values_list("subject", "kind", "hour")
        .annotate(Count("pk"), Min("opened_at"))
        .order_by("hour", "kind")
    ):
        kind = reconcilers[subject].kind(name)
        concerns.append(
            Concern(
                key=f"{subject}:{name}:{hour:%Y%m%d%H}",
                cause=Cause(kind.title, kind.next_step, _("Their owners")),
                count=count,
                since=since,
                url=list_url("delivery_finding", state="open", subject=subject),
            )
        )
    return Reading.of(concerns)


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


@status_check(VIEW_OUTBOX)
def worker_silent_seconds() -> Reading:
    return _silence(
        last=Heartbeat.objects.aggregate(at=Max("seen_at"))["at"],
        limit=WORKER_SILENT_AFTER,
        label=_("Worker last seen"),
        cause=Cause(
            _("No worker is running, so no alert goes out.")
            if settings.RECEIVE_ONLY
            else _("No worker is running, so ads, mail and card payments wait."),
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


def home_tasks(user: User, today: date) -> Iterator[Task]:
    """An owner may read their findings without the permission."""
    mine = Finding.objects.needing_someone().filter(owner=user)
    yield Task(_("My findings"), mine.count(), list_url("delivery_finding", owner="me"))
