"""Getting an item's removals to the receiver when the rest of it cannot go.

What the receiver holds is sent back to it, less what must come down. It took those ads once, so
whatever stopped the item does not stop this, and any receiver of the partner API understands it.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic_core import to_json

from delivery.models import Confirmation
from delivery.models.outbox import AttemptResult
from delivery.outbox.outcomes import Outcome
from delivery.protocol import Ad, LedgerRow, Status, start_of
from delivery.publishing.payload import Payload, read_terms
from delivery.publishing.results import confirmed
from delivery.publishing.transport import Transport
from portal.media.storage import asset_path
from portal.models import Booking, Creative
from portal.models.consents import may_show

_NOTHING_CONFIRMED = {"revision": 0, "ads": 0, "seconds": 0}


def send_removals(
    placement_id: str,
    payload: Payload,
    stopped: Outcome,
    *,
    rows: Sequence[LedgerRow],
    transport: Transport,
) -> Outcome:
    """Gives the outcome of the item as a whole. `rows` is what the receiver holds of it."""
    kept = _what_stays(rows, payload)
    if kept == [row.ad for row in rows]:
        _note_held(placement_id, payload, rows=rows, ads=kept)
        return stopped
    # One above the receiver's at most: had anything arrived since we read, this is a duplicate.
    revision = max(payload.revision, *(row.revision + 1 for row in rows))
    gone = {row.ad.v2_school_id for row in rows} - {ad.v2_school_id for ad in kept}
    item = {
        "item_id": payload.item_id,
        "placement_id": placement_id,
        "revision": revision,
        "removed_school_ids": sorted(gone),
        "delivery": _delivery(placement_id, kept),
    }
    body = to_json(item, by_alias=True)
    # Noted first, so that after a crash our own revision is not taken for someone else's.
    Confirmation.objects.get_or_create(pk=placement_id, defaults=_NOTHING_CONFIRMED)
    _confirmation(placement_id).update(removals_revision=Greatest("removals_revision", revision))
    results = [
        each for each in transport.deliver([body]).results if each.item_id == payload.item_id
    ]
    verdicts = [(each.status, each.revision, each.ads) for each in results]
    if verdicts != [(Status.ACCEPTED, revision, len(kept))]:
        if any(each.retryable is False for each in results):
            return stopped
        return replace(stopped, result=AttemptResult.FAILED)  # Or no one would try them again.
    note = _("After that, its removals were sent alone, and have arrived.")
    if not (kept or payload.ads):
        return confirmed(payload, detail=note, request=body.decode())
    _note_held(placement_id, payload, rows=rows, ads=kept)
    return replace(
        stopped,
        detail=f"{stopped.detail} {note}".strip(),
        facts=(stopped.facts or {}) | {"receiver_revision": revision},
    )


def carried_only_removals(placement_id: str, revision: int) -> bool:
    return _confirmation(placement_id).filter(removals_revision=revision).exists()


def _what_stays(rows: Sequence[LedgerRow], payload: Payload) -> list[Ad]:
    """A copy at a school that we never named stays, for a person to judge."""
    down = set(payload.removed)
    if payload.paused and any(row.advertiser_status == "active" for row in rows):
        down.update(payload.shown)
    revoked = _revoked_among({row.ad.asset_fetch_url for row in rows})
    ours = set(payload.shown)
    unwelcome = _unwelcome_among([row.ad for row in rows])
    kept: list[Ad] = []
    for ad in (row.ad for row in rows if str(row.ad.v2_school_id) not in down):
        if str(ad.v2_school_id) not in ours:
            kept.append(ad)
        elif ad.asset_fetch_url in revoked or ad.v2_school_id in unwelcome:
            continue
        elif shortened := _within_period(ad, payload):
            kept.append(shortened)
    return kept


def _within_period(ad: Ad, payload: Payload) -> Ad | None:
    """Its period only ever shrinks here. None if nothing of it is left."""
    assert payload.starts_on
    start = max(ad.starts_at, start_of(payload.starts_on))
    ours = payload.ends_on and start_of(payload.ends_on + timedelta(1))
    end = min(filter(None, [ad.ends_at, ours]), default=None)
    if end and end <= start:
        return None
    return ad.model_copy(update={"starts_at": start, "ends_at": end})


def _revoked_among(urls: set[str]) -> set[str]:
    """The item may be stopped in the middle of replacing a revoked creative."""
    names = {url: _file_of(url) for url in urls}
    creatives = Creative.objects.filter(file__in=names.values())
    approved = creatives.filter(status=Creative.Status.APPROVED).values("file")
    revoked = creatives.filter(status=Creative.Status.REVOKED).exclude(file__in=approved)
    files = set(revoked.values_list("file", flat=True))
    return {url for url, name in names.items() if name in files}


def _unwelcome_among(ads: Sequence[Ad]) -> set[UUID]:
    """The schools that hold an earlier creative of the placement, and may not show that one."""
    files = {(ad.v2_school_id, _file_of(ad.asset_fetch_url)) for ad in ads}
    copies = Booking.objects.live().filter(
        placement__in={ad.portal_placement_id for ad in ads},
        placement__confirmation__creative__isnull=False,
    )
    held = "placement__confirmation__creative"
    barred = copies.alias(welcome=may_show(creative=held)).filter(welcome=False)
    return {
        school for school, _file in files & set(barred.values_list("signage_id", f"{held}__file"))
    }


def _file_of(url: str) -> str:
    return url.rpartition(asset_path(""))[2]


def _delivery(placement_id: str, ads: list[Ad]) -> dict[str, Any] | None:
    schools = [str(ad.v2_school_id) for ad in ads]
    terms = ads and read_terms(placement_id, schools=schools, today=timezone.localdate())
    return terms | {"ads": ads} if terms else None


def _note_held(
    placement_id: str, payload: Payload, *, rows: Sequence[LedgerRow], ads: Sequence[Ad]
) -> None:
    ends = [ad.ends_at and ad.ends_at.date() - timedelta(1) for ad in ads]
    _confirmation(placement_id).filter(revision__lt=payload.revision).update(
        schools=[ad.v2_school_id for ad in ads if not ad.has_ended(timezone.now())],
        paused=all(row.advertiser_status == "paused" for row in rows),
        starts_on=min((ad.starts_at.date() for ad in ads), default=None),
        ends_on=None if None in ends else max(filter(None, ends), default=None),
    )


def _confirmation(placement_id: str) -> QuerySet[Confirmation]:
    return Confirmation.objects.filter(pk=UUID(placement_id))
