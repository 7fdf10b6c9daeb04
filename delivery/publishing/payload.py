"""Turns a snapshot of a placement into an item of the partner API."""

import json
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from delivery.publishing.snapshot import OnAir, Snapshot
from portal.media import asset_url


@dataclass(frozen=True, kw_only=True)
class Payload:
    item_id: str
    revision: int
    ads: int
    seconds: int
    body: str


def build_payload(placement_id: UUID, *, item_id: str, snapshot: Snapshot, today: date) -> Payload:
    """Removals are rows that were read, never the gap between two lists."""
    placement = snapshot.on_air.get(placement_id)
    shown: list[str] = []
    removed: list[str] = []
    for school, live in snapshot.schools[placement_id].items():
        (shown if placement and live else removed).append(str(school))
    delivery = None
    if placement and shown:
        fee = _fee_in_force(placement, snapshot.fees[placement.contract_id], today=today)
        delivery = _delivery(placement, schools=sorted(shown), fee=fee)
    item = {
        "item_id": item_id,
        "placement_id": str(placement_id),
        "revision": snapshot.revisions[placement_id],
        "removed_school_ids": sorted(removed),
        "delivery": delivery,
    }
    return Payload(
        item_id=item_id,
        revision=snapshot.revisions[placement_id],
        ads=len(shown),
        seconds=len(shown) * placement.seconds if placement else 0,
        body=json.dumps(item, ensure_ascii=False, separators=(",", ":")),
    )


def _delivery(placement: OnAir, *, schools: list[str], fee: int) -> dict[str, Any]:
    ad = {
        "portalPlacementId": str(placement.id),
        "scope": "school",
        "mediaType": placement.creative__media_type,
        "assetFetchUrl": asset_url(placement.creative__file),
        "durationSec": placement.seconds,
        "displayOrder": placement.display_order,
        "startsAt": _start_of(placement.starts_on),
        "endsAt": _end_of(placement.ends_on),
        "title": placement.creative__title,
        "caption": placement.creative__caption or None,
        "linkUrl": placement.creative__link_url or None,
    }
    return {
        "advertiser": {
            "portalCompanyId": str(placement.contract__advertiser_id),
            "version": placement.contract__advertiser__version,
            "companyName": placement.contract__advertiser__name,
            "industry": placement.contract__advertiser__category__name,
            "status": placement.contract__advertiser__status,
        },
        "contract": {
            "portalContractId": str(placement.contract_id),
            "version": placement.contract__version,
            "monthlyFeeJpy": fee,
            "startedAt": _start_of(placement.contract__starts_on),
            "endedAt": _end_of(placement.contract__ends_on),
            "targetV2SchoolIds": schools,
        },
        "ads": [{"v2SchoolId": school} | ad for school in schools],
    }


def _fee_in_force(placement: OnAir, fees: list[tuple[date, int]], *, today: date) -> int:
    """Today's, or outside the contract's period that of its nearest day."""
    day = min(max(today, placement.contract__starts_on), placement.contract__ends_on or date.max)
    return [yen for starts_on, yen in fees if starts_on <= day][-1]


def _start_of(day: date) -> str:
    return f"{day.isoformat()}T00:00:00+09:00"


def _end_of(last_day: date | None) -> str | None:
    return _start_of(last_day + timedelta(days=1)) if last_day else None
