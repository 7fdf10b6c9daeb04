"""Whether what is in the outbox is getting out."""

from datetime import timedelta

from django.db.models import Count, Min
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Destination, OutboxItem
from delivery.monitoring.checks import Concern, Moment, Reading, status_check
from delivery.outbox import destinations
from delivery.outbox.causes import ADMINISTRATOR, ASKED_TO_WAIT, Cause
from delivery.outbox.explain import Kinds, outbox_url
from delivery.outbox.handlers import load_handlers
from portal.console.display import Tone, record_url
from portal.models import Booking

LONGEST_WAIT = timedelta(minutes=15)
VIEW_OUTBOX = "delivery.view_outboxitem"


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


def held_kinds() -> set[str]:
    """The kinds of item that no worker will claim for now."""
    paused = set(destinations.paused().values_list("name", flat=True))
    return {
        kind
        for kind, handler in load_handlers().items()
        if handler.destination in paused or handler.missing_setting()
    }


def _about(subject: str, cause: Cause) -> Cause:
    return Cause(f"{subject}: {cause.summary}", cause.next_step, cause.who)


def _is_briefly_throttled(destination: Destination) -> bool:
    return (
        destination.reason in {"http_429", ASKED_TO_WAIT}
        and destination.paused_at is not None
        and timezone.now() - destination.paused_at < LONGEST_WAIT
    )
