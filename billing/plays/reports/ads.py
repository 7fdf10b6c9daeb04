"""Which ads ran in a period, and their pictures.

Plays are counted by placement, whose creative may have been swapped. Its history tells them apart.
"""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from django.core.files.storage import default_storage
from django.db.models import TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from billing.plays.underdelivery.sold import History, Past
from delivery.protocol import DayPlayed
from portal.media.inspection import first_frame
from portal.models import Creative, Placement
from portal.models.creatives import MediaType

# What the night's run replaced was never seen that day, since the screens were still off.
_SCREENS_ON_AT = time(7)
# About 300 dots to the inch, at the size that the PDF prints it.
_PICTURE_SIZE = (640, 360)


class AdLine(BaseModel):
    """A file is named by its hash, so a mail that keeps the name keeps the picture."""

    title: str
    file: str
    is_video: bool


class Lack(TextChoices):
    VIDEO = "video", _("Video")
    MISSING = "missing", _("The picture's file is missing.")
    UNREADABLE = "unreadable", _("The picture's file could not be read.")


class Picture(NamedTuple):
    """Has either a JPEG, or the reason why not."""

    title: str
    jpeg: bytes = b""
    lack: Lack | None = None
    # The storage's or the decoder's own words, which only staff see.
    cause: str = ""


def ads_that_ran(
    rows: Iterable[DayPlayed], *, uncounted: Collection[UUID], first: date, last: date
) -> list[AdLine]:
    """Those that played, and those that were on air in the `uncounted` placements. Oldest first."""
    days = _days_on_air(uncounted, first=first, last=last)
    for row in rows:
        if row.plays:
            days[row.placement_id].add(row.day)
    history = History("Placement", days, "creative_id")
    shown = {
        creative
        for placement, its_days in days.items()
        for day in its_days
        for creative in _shown_on(day, placement, history)
    }
    creatives = Creative.objects.filter(pk__in=shown, status=Creative.Status.APPROVED)
    return [
        AdLine(title=title, file=file, is_video=media_type == MediaType.VIDEO)
        for title, file, media_type in creatives.order_by("pk").values_list(
            "title", "file", "media_type"
        )
    ]


def _days_on_air(ids: Collection[UUID], *, first: date, last: date) -> dict[UUID, set[date]]:
    placements = list(Placement.objects.filter(pk__in=ids).select_related("contract"))
    past = Past(placements)
    period = [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
    days = {each.pk: {day for day in period if past.on_air(each, day)} for each in placements}
    return defaultdict(set, days)


def _shown_on(day: date, placement: UUID, history: History) -> set[int]:
    states = history.during(placement, day)
    morning = timezone.make_aware(datetime.combine(day, _SCREENS_ON_AT))
    seen = [state for state, after in pairwise(states) if after.pgh_created_at > morning]
    seen += states[-1:]
    confirmed = [state for state in seen if state.status == Placement.Status.CONFIRMED]
    # With none, it still played: a screen that is offline goes on with what it has.
    return {state.creative_id for state in confirmed or seen if state.creative_id}


def pictures_of(ads: Sequence[AdLine]) -> list[Picture]:
    """Storage may be across the network: call this outside any transaction."""
    return [_picture(ad) for ad in ads]


def _picture(ad: AdLine) -> Picture:
    if ad.is_video:
        return Picture(ad.title, lack=Lack.VIDEO)
    try:
        if not default_storage.exists(ad.file):
            return Picture(ad.title, lack=Lack.MISSING)
        with default_storage.open(ad.file) as file:
            return Picture(ad.title, _as_on_a_screen(file.read()))
    except Exception as error:  # noqa: BLE001 (each storage and each decoder has errors of its own)
        return Picture(ad.title, lack=Lack.UNREADABLE, cause=str(error) or repr(error))


def _as_on_a_screen(content: bytes) -> bytes:
    """Whole, upright and on black. Small, since the original could be too large to mail."""
    from PIL import Image, ImageOps

    fitted = ImageOps.pad(first_frame(content), _PICTURE_SIZE, color="black")
    screen = Image.new("RGB", _PICTURE_SIZE, "black")
    screen.paste(fitted, mask=fitted)
    screen.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()
