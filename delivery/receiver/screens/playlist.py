"""What a school's screens are given to play. See docs/reference/screens.md."""

from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet
from pydantic_core import to_json

from delivery.receiver.models import Ad, AdvertiserRecord, Screen
from portal.media.qr import qr_code

POLL_SECONDS = 30
# A screen that goes offline starts these ads on their day by itself.
LOOK_AHEAD = timedelta(days=31)

Entry = dict[str, Any]


def ads_between(school_id: UUID, *, start: datetime, end: datetime) -> QuerySet[Ad]:
    """The ads that play at some moment from `start` until just before `end`, in their order."""
    return Ad.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=start),
        starts_at__lt=end,
        school=school_id,
        portal_placement__contract__advertiser__status=AdvertiserRecord.Status.ACTIVE,
    ).order_by("display_order", "portal_placement_id")


def read(screen: Screen, *, now: datetime) -> Entry:
    ads = ads_between(screen.school_id, start=now, end=now + LOOK_AHEAD).values(
        "media_type",
        "starts_at",
        "ends_at",
        "title",
        "caption",
        "link_url",
        placement_id=F("portal_placement_id"),
        url=F("asset_fetch_url"),
        seconds=F("duration_sec"),
    )
    return {
        "school": screen.school.name,
        "screen": screen.name,
        "poll_seconds": POLL_SECONDS,
        "ads": list(ads),
    }


def etag(playlist: Entry) -> str:
    """Made of the content, so that no writer has to remember to change it."""
    return f'W/"{sha256(to_json(playlist)).hexdigest()[:32]}"'


def document(playlist: Entry, *, now: datetime) -> bytes:
    ads = [ad | {"qr": qr_code(ad["link_url"])} for ad in playlist["ads"]]
    return to_json(playlist | {"ads": ads, "now": now})
