"""Where a placement stands at each school. Every badge, list and count of that comes from here.

The evidence is the receiver's, so the rule is delivery's: settings.BOOKING_STANDING names it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Count, OuterRef, QuerySet, TextChoices
from django.utils.html import format_html_join
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from portal.console.display import Tone, badge
from portal.db.queries import has_one
from portal.models import Booking, Placement, School


class Standing(TextChoices):
    """What is worst comes first."""

    STILL_SHOWN = "still_shown", _("Still on screens")
    STOPPED = "stopped", _("Delivery stopped")
    MISSING = "missing", _("Missing at the receiver")
    DIFFERENT = "different", _("Different at the receiver")
    NOT_CONNECTED = "not_connected", _("School not connected")
    CONTRACT = "contract", _("Contract not active")
    NO_CREATIVE = "no_creative", _("No creative")
    REVOKED = "revoked", _("Creative revoked")
    CREATIVE = "creative", _("Creative not approved")
    REFUSED = "refused", _("Refused by the school")
    UNANSWERED = "unanswered", _("Waiting for the school's answer")
    PAUSED = "paused", _("Advertiser paused")
    ON_ITS_WAY = "on_its_way", _("On its way")
    STARTS_LATER = "starts_later", _("Starts later")
    AT_RECEIVER = "at_receiver", pgettext_lazy("standing", "At the receiver")
    PLAYING = "playing", _("Seen playing")
    PERIOD_OVER = "period_over", _("Period over")
    PLACEMENT = "placement", _("Off air")
    WITHDRAWN = "withdrawn", _("Withdrawn")


SHOWING = (Standing.AT_RECEIVER, Standing.PLAYING)
STUCK = (Standing.STOPPED, Standing.MISSING, Standing.DIFFERENT, Standing.NOT_CONNECTED)
ARRIVED = (*SHOWING, Standing.STARTS_LATER)

_TONES = {
    Tone.BAD: (Standing.STILL_SHOWN, Standing.STOPPED, Standing.MISSING, Standing.DIFFERENT),
    Tone.BUSY: (Standing.ON_ITS_WAY, Standing.STARTS_LATER),
    Tone.GOOD: SHOWING,
    Tone.QUIET: (Standing.PERIOD_OVER, Standing.PLACEMENT, Standing.WITHDRAWN),
}


def with_standing(
    bookings: QuerySet[Booking], *, today: date, only: Collection[Standing] = ()
) -> QuerySet[Any]:
    """Adds `standing`, `last_played_on`, and `playing_creative`, which lags behind a swap.

    `only` keeps those that stand so, and is quicker than a filter on `standing`.
    """
    rule = import_string(settings.BOOKING_STANDING)
    annotated: QuerySet[Any] = rule(bookings, today=today, only=only)
    return annotated


def connected_schools() -> QuerySet[School]:
    """An id alone proves nothing once the receiver has said that it does not know it."""
    refused = import_string(settings.SCHOOL_IS_REFUSED)()
    return School.objects.filter(~refused, signage_id__isnull=False)


def connect_if_built_in(schools: Iterable[School]) -> list[School]:
    """For schools that were just given their seconds. Returns those that it connected.

    The built-in receiver shares our database, so this may be part of the caller's transaction.
    """
    ready = [each for each in schools if each.rotation_seconds and not each.signage_id]
    if settings.SIGNAGE_URL or not ready:
        return []
    connected: list[School] = import_string(settings.CONNECT_SCHOOLS)(ready).changed
    return connected


def placements_that_are(standings: Iterable[Standing], *, today: date) -> QuerySet[Placement]:
    """Those that stand so at one school or more."""
    wanted = set(standings)
    if wanted <= set(ARRIVED):
        # Most confirmed placements are, so the first of their schools settles it.
        own = with_standing(Booking.objects.filter(placement=OuterRef("pk")), today=today)
        confirmed = Placement.objects.filter(status=Placement.Status.CONFIRMED)
        return confirmed.filter(has_one(own.filter(standing__in=wanted)))
    bookings = with_standing(Booking.objects.all(), today=today, only=wanted)
    return Placement.objects.filter(pk__in=bookings.values("placement"))


def tally(placements: Iterable[Placement], *, today: date) -> dict[UUID, Counter[str]]:
    """For each placement, how many of its schools have each standing."""
    bookings = with_standing(Booking.objects.filter(placement__in=placements), today=today)
    counts: dict[UUID, Counter[str]] = defaultdict(Counter)
    for placement, standing, count in (
        bookings.values_list("placement", "standing").annotate(Count("pk")).order_by()
    ):
        counts[placement][standing] = count
    return counts


def standing_badge(standing: str, *, schools: int | None = None) -> str:
    tone = next((tone for tone, some in _TONES.items() if standing in some), Tone.WARNING)
    word = Standing(standing).label
    return badge(word if schools is None else f"{word} ({schools:,})", tone)


def summary_badges(placement: Placement, counts: Counter[str]) -> str:
    """One badge if all its schools stand alike, and otherwise one for each standing."""
    found = [each for each in Standing if counts[each] and each != Standing.WITHDRAWN]
    if not found:
        running = placement.status == Placement.Status.CONFIRMED
        return badge(_("At no school"), Tone.WARNING) if running else standing_badge("placement")
    badges = (standing_badge(each, schools=counts[each] if found[1:] else None) for each in found)
    return format_html_join(" ", "{}", zip(badges))
