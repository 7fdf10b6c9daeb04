"""Turns a snapshot of a placement into an item of the partner API."""

from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import to_json

from delivery.publishing.snapshot import OnAir, Snapshot
from portal.media.storage import asset_url


class Payload(NamedTuple):
    item_id: str
    revision: int
    ads: int
    seconds: int
    body: str


def build_payload(placement_id: str, *, item_id: str, snapshot: Snapshot, today: date) -> Payload:
    """Removals are rows that were read, never the gap between two lists."""
    placement = snapshot.on_air.get(placement_id)
    shown: list[str] = []
    removed: list[str] = []
    for school, live in snapshot.schools[placement_id].items():
        (shown if placement and live else removed).append(school)
    delivery = None
    if placement and shown:
        fee = _fee_in_force(placement, snapshot.fees[placement.contract_id], today=today)
        delivery = _delivery(placement, schools=sorted(shown), fee=fee)
    item = {
        "item_id": item_id,
        "placement_id": placement_id,
        "revision": snapshot.revisions[placement_id],
        "removed_school_ids": sorted(removed),
        "delivery": delivery,
    }
    return Payload(
        item_id=item_id,
        revision=snapshot.revisions[placement_id],
        ads=len(shown),
        seconds=len(shown) * placement.seconds if placement else 0,
        body=to_json(item).decode(),
    )


def _delivery(placement: OnAir, *, schools: list[str], fee: int) -> dict[str, Any]:
    ad = {
        "portalPlacementId": placement.id,
        "scope": "school",
        "mediaType": placement.media_type,
        "assetFetchUrl": asset_url(placement.file),
        "durationSec": placement.seconds,
        "displayOrder": placement.display_order,
        "startsAt": _start_of(placement.starts_on),
        "endsAt": _end_of(placement.ends_on),
        "title": placement.title,
        "caption": placement.caption or None,
        "linkUrl": placement.link_url or None,
    }
    return {
        "advertiser": {
            "portalCompanyId": placement.advertiser_id,
            "version": placement.advertiser_version,
            "companyName": placement.advertiser_name,
            "industry": placement.category,
            "status": placement.advertiser_status,
        },
        "contract": {
            "portalContractId": placement.contract_id,
            "version": placement.contract_version,
            "monthlyFeeJpy": fee,
            "startedAt": _start_of(placement.contract_starts_on),
            "endedAt": _end_of(placement.contract_ends_on),
            "targetV2SchoolIds": schools,
        },
        "ads": [{"v2SchoolId": school} | ad for school in schools],
    }


def _fee_in_force(placement: OnAir, fees: list[tuple[date, int]], *, today: date) -> int:
    """Today's, or outside the contract's period that of its nearest day."""
    day = min(max(today, placement.contract_starts_on), placement.contract_ends_on or date.max)
    return [yen for starts_on, yen in fees if starts_on <= day][-1]


@lru_cache
def _start_of(day: date) -> str:
    return f"{day.isoformat()}T00:00:00+09:00"


@lru_cache
def _end_of(last_day: date | None) -> str | None:
    return _start_of(last_day + timedelta(days=1)) if last_day else None
