"""A placement as the platform takes it: put up at all its schools, or taken down.

The platform deletes a placement's ad at each school that a request leaves out. So the schools come
from the one snapshot of the payload, and a read that fails sends nothing.
"""

import json
from collections.abc import Collection
from datetime import date
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from delivery.publishing.kimiterrace.blank import blank_url
from delivery.publishing.payload import Payload
from portal.models import Creative
from portal.project import signage
from portal.review import too_much_for_receiver

# Never change it: the platform would get a second such advertiser.
TAKEN_DOWN = UUID("0b5e6c1a-7d43-4f0e-9c28-5a91d7e3f6b4")


def is_within_period(payload: Payload, today: date) -> bool:
    first, last = payload.starts_on, payload.ends_on
    return first is not None and first <= today <= (last or today)


def should_play(payload: Payload, today: date) -> bool:
    """A pause is a takedown too: as a status, another placement's late request could lift it."""
    return bool(payload.shown) and not payload.paused and is_within_period(payload, today)


def beyond_limits(payload: Payload) -> list[str]:
    """Forms refuse all this, but a placement may be older than the choice of receiver."""
    faults = too_much_for_receiver(Creative.objects.get(pk=payload.creative_id or 0))
    if payload.ads > signage.MOST_SCHOOLS:
        faults.append(_("The receiver takes a placement of up to 200 schools."))
    return faults


def putting_up(payload: Payload, *, schools: Collection[str], targets: Collection[str]) -> str:
    """`targets` are the whole contract's schools, for a platform that overwrites that set."""
    delivery = json.loads(payload.body)["delivery"]
    advertiser, contract = delivery["advertiser"], delivery["contract"]
    del advertiser["version"], contract["version"]
    advertiser["companyName"] = signage.cut_to(200, advertiser["companyName"])
    advertiser["industry"] = advertiser["industry"] and signage.cut_to(100, advertiser["industry"])
    contract["targetV2SchoolIds"] = sorted(targets)
    # The title is for staff, and the platform would show it where there is no caption.
    ad = _given(delivery["ads"][0] | dict.fromkeys(["title", "startsAt", "endsAt"]))
    return _request(_given(advertiser), contract, ad, schools)


def taking_down(placement_id: str, *, schools: Collection[str]) -> str:
    """Storing an ad again moves it to the request's advertiser, and a paused one's never play."""
    advertiser = {
        "portalCompanyId": str(TAKEN_DOWN),
        "companyName": "掲載終了（Keiji・再開しないでください）",
        "status": "paused",
    }
    ad = {
        "portalPlacementId": placement_id,
        "scope": "school",
        "mediaType": "image",
        "assetFetchUrl": blank_url(),
        "durationSec": 1,
        "displayOrder": 0,
    }
    return _request(advertiser, None, ad, schools)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _request(
    advertiser: dict[str, Any],
    contract: dict[str, Any] | None,
    ad: dict[str, Any],
    schools: Collection[str],
) -> str:
    ads = [ad | {"v2SchoolId": school} for school in sorted(schools)]
    request = {"advertiser": advertiser, "contract": contract, "ads": ads}
    return json.dumps(request, ensure_ascii=False, separators=(",", ":"))
