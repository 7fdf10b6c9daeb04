"""Watching the receiver by its own tables, for a host that has no back office to go by."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.operations.checks import Concern, Reading, status_check
from delivery.operations.daily import Day, Done, StepStatus
from delivery.operations.daily_steps import reconcile_subject
from delivery.operations.runbook import ADVICE
from delivery.outbox.causes import Cause
from delivery.protocol import start_of
from delivery.receiver.models import Ad, AdvertiserRecord, PlacementRecord, Screen, Site
from delivery.reconciliation.received import SUBJECT, ReceivedReconciler
from delivery.schools.screens import SCHOOL_BEGINS, SCHOOL_ENDS, SILENT_AFTER, days_lost_in_restores
from portal.console.display import Tone, list_url, name_some
from portal.console.home import FirstStep
from portal.models import Calendar, Placement, User
from portal.schools.days import Exceptions, Timetable, each_day, timetable_of

VIEW_SCREENS = "receiver.view_screen"


def reconcile_received(day: Day) -> Done:
    if not ReceivedReconciler().is_in_use():
        return Done(0, _("The kimiterrace portal has sent nothing."))
    done = reconcile_subject(SUBJECT, day)
    if (
        done.status is StepStatus.OK
        and settings.RECEIVE_ONLY
        and Placement.objects.on_air().exists()
    ):
        unwatched = _("This host has placements of its own. Unset RECEIVE_ONLY to watch them.")
        return Done(done.count, f"{done.detail} {unwatched}", StepStatus.ATTENTION)
    return done


@status_check(VIEW_SCREENS)
def silent_screens() -> Reading:
    """Shown after some hours of a school day. It alerts once a screen has missed a whole one."""
    now = timezone.now()
    unheard = _with_ads(now).filter(too_old_at=None).exclude(last_seen_at__gt=now - SILENT_AFTER)
    days, lost = _standard_days(), days_lost_in_restores()
    missed = {screen: _most_missed_in_a_day(screen, days, lost, now=now) for screen in unheard}
    silent = [screen for screen in missed if missed[screen] > SILENT_AFTER]
    cause = Cause(
        _("Screens that are silent during school hours, at %(schools)s") % _schools_of(silent),
        _(
            "Ring the school to check the power and the network. If schools are on holiday, add "
            "the break to the standard calendar."
        ),
    )
    concern = Concern(
        cause=cause,
        count=len(silent),
        url=list_url("receiver_screen", q=silent[0].school.code)
        if len({screen.school_id for screen in silent}) == 1
        else list_url("receiver_screen"),
        tone=Tone.WARNING,
        alerts=SCHOOL_ENDS - SCHOOL_BEGINS in missed.values(),
    )
    return Reading.of([concern, _without_screens(now)])


def _without_screens(now: datetime) -> Concern:
    watched = Screen.objects.filter(revoked_at=None).values("school")
    sites = Site.objects.filter(pk__in=_playing(now).values("school")).exclude(pk__in=watched)
    names = sorted(sites.values_list("name", flat=True))
    cause = Cause(
        _("Schools that have ads and no screen: %(schools)s") % {"schools": name_some(names)},
        _(
            "Add their screens. If a school was imported twice, under two ids, add them again to "
            "the one that has the ads, and revoke the other's."
        ),
    )
    url = list_url("receiver_site")
    return Concern(key="no_screen", cause=cause, count=len(names), url=url, tone=Tone.WARNING)


@status_check(VIEW_SCREENS)
def old_browsers() -> Reading:
    too_old = list(_with_ads(timezone.now()).filter(too_old_at__isnull=False))
    cause = Cause(
        _("Screens whose browser is too old to play ads, at %(schools)s") % _schools_of(too_old),
        ADVICE["old_browsers"].next_step,
    )
    url = list_url("receiver_screen", state="too_old")
    return Reading.of([Concern(cause=cause, count=len(too_old), url=url, tone=Tone.WARNING)])


def _playing(now: datetime) -> QuerySet[Ad]:
    return Ad.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=now),
        starts_at__lte=now,
        portal_placement__contract__advertiser__status=AdvertiserRecord.Status.ACTIVE,
    )


def _with_ads(now: datetime) -> QuerySet[Screen]:
    """The screens in use that have something to play."""
    screens = Screen.objects.filter(revoked_at=None, school__in=_playing(now).values("school"))
    return screens.select_related("school")


def _schools_of(screens: list[Screen]) -> dict[str, str]:
    return {"schools": name_some(sorted({screen.school.name for screen in screens}))}


def _standard_days() -> Timetable:
    standard = Calendar.objects.filter(is_standard=True).first()
    return timetable_of(standard) if standard else Timetable(Calendar(), Exceptions())


def _most_missed_in_a_day(
    screen: Screen, days: Timetable, lost: set[date], *, now: datetime
) -> timedelta:
    since = screen.last_seen_at or screen.created_at
    missed = (
        min(now, start_of(day) + SCHOOL_ENDS) - max(since, start_of(day) + SCHOOL_BEGINS)
        for day in each_day(timezone.localdate(since), timezone.localdate(now))
        if days.is_open(day) and day not in lost
    )
    return max(missed, default=timedelta())


def first_steps(user: User, today: date) -> Iterator[FirstStep]:
    if not user.has_perms(["receiver.view_site", VIEW_SCREENS]):
        return
    sites, screens = list_url("receiver_site"), list_url("receiver_screen")
    has_received = PlacementRecord.objects.exists()
    yield FirstStep(_("Import the schools under their ids"), Site.objects.exists(), sites)
    yield FirstStep(
        _("Add the screens, and open each one's address on it"),
        Screen.objects.filter(last_seen_at__isnull=False).exists(),
        screens,
    )
    yield FirstStep(
        _("Set PARTNER_API_KEYS and PARTNER_ASSET_ORIGINS, and have the portal send an ad"),
        has_received,
        reverse("admin:receiver_ad_changelist"),
    )
