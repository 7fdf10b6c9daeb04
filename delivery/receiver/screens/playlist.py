"""What a school's screens are given to play. See docs/reference/screens.md."""

from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from pydantic_core import to_json

from delivery.receiver.kimiterrace.files import for_screens
from delivery.receiver.models import Ad, Screen
from portal.media.qr import qr_code

POLL_SECONDS = 30
# A screen that goes offline starts these ads on their day by itself.
LOOK_AHEAD = timedelta(days=31)

Entry = dict[str, Any]

# Every screen asks twice a minute. The ORM would take longer to write this than it takes to run,
# and PostgreSQL longer to plan it as a join.
_PLAYING = """
    FROM receiver_ad ad
    WHERE school_id = %s AND starts_at < %s AND (ends_at IS NULL OR ends_at > %s)
    AND 'active' = (SELECT status FROM receiver_advertiserrecord WHERE id = (
        SELECT advertiser_id FROM receiver_contractrecord WHERE id = (
            SELECT contract_id FROM receiver_placementrecord WHERE id = ad.portal_placement_id
        )
    ))
"""
_NAMES = [
    "media_type",
    "starts_at",
    "ends_at",
    "title",
    "caption",
    "link_url",
    "placement_id",
    "url",
    "seconds",
]
_READ = f"""
    SELECT media_type, starts_at, ends_at, title, caption, link_url,
        portal_placement_id, asset_fetch_url, duration_sec
    {_PLAYING} ORDER BY display_order, portal_placement_id
"""


def ads_between(school_id: UUID, *, start: datetime, end: datetime) -> QuerySet[Ad]:
    """The ads that play at some moment from `start` until just before `end`, in their order."""
    playing = RawSQL(f"SELECT id {_PLAYING}", [school_id, end, start])  # noqa: S611
    return Ad.objects.filter(pk__in=playing).order_by("display_order", "portal_placement_id")


def read(screen: Screen, *, now: datetime) -> Entry:
    with connection.cursor() as cursor:
        cursor.execute(_READ, [screen.school_id, now + LOOK_AHEAD, now])
        ads = [dict(zip(_NAMES, row, strict=True)) for row in cursor.fetchall()]
    for ad in ads:
        ad["url"] = for_screens(ad["url"])
    return {
        "school": screen.school.name,
        "screen": screen.name,
        "poll_seconds": POLL_SECONDS,
        "ads": ads,
    }


def etag(playlist: Entry) -> str:
    """Made of the content, so that no writer has to remember to change it."""
    return f'W/"{sha256(to_json(playlist)).hexdigest()[:32]}"'


def document(playlist: Entry, *, now: datetime) -> bytes:
    ads = [ad | {"qr": qr_code(ad["link_url"])} for ad in playlist["ads"]]
    return to_json(playlist | {"ads": ads, "now": now})
