"""Builds partner API documents by hand, so that the tests do not lean on the sender's types."""

import json
from urllib.parse import urlencode
from uuid import UUID, uuid4

from delivery.receiver import api
from delivery.receiver.models import Ad, ContractSchool

KEY = "sample-partner-key-0123456789"
COMPANY, CONTRACT, PLACEMENT = (str(UUID(int=number)) for number in (101, 201, 301))
APRIL, MAY = "2027-04-01T00:00:00+09:00", "2027-05-01T00:00:00+09:00"


def new_id():
    return str(uuid4())


def make_item(schools, *, placement=PLACEMENT, revision=1, removed=(), **parts):
    """An item with an ad at each school. `advertiser`, `contract` and `ad` override fields."""
    assert set(parts) <= {"advertiser", "contract", "ad"}
    advertiser = {
        "portalCompanyId": COMPANY,
        "version": 1,
        "companyName": "サンプル製作所",
        "industry": None,
        "status": "active",
    }
    contract = {
        "portalContractId": CONTRACT,
        "version": 1,
        "monthlyFeeJpy": 30000,
        "startedAt": APRIL,
        "endedAt": None,
        "targetV2SchoolIds": list(schools),
    }
    delivery = {
        "advertiser": advertiser | parts.get("advertiser", {}),
        "contract": contract | parts.get("contract", {}),
        "ads": [_make_ad(placement, school) | parts.get("ad", {}) for school in schools],
    }
    return make_takedown(removed, placement=placement, revision=revision) | {"delivery": delivery}


def _make_ad(placement, school):
    return {
        "portalPlacementId": placement,
        "v2SchoolId": school,
        "scope": "school",
        "mediaType": "image",
        "assetFetchUrl": "https://ads.example/sample.png",
        "durationSec": 7,
        "displayOrder": 1,
        "startsAt": APRIL,
        "endsAt": None,
        "title": "見本の広告",
        "caption": None,
        "linkUrl": None,
    }


def make_takedown(removed, *, placement=PLACEMENT, revision):
    return {
        "item_id": new_id(),
        "placement_id": placement,
        "revision": revision,
        "removed_school_ids": list(removed),
        "delivery": None,
    }


def make_batch(*items):
    return {"batch_id": new_id(), "items": list(items)}


def post(client, endpoint, document, **options):
    """POST over HTTP with the key. Bytes are sent as they are."""
    body = document if isinstance(document, bytes) else json.dumps(document)
    options.setdefault("headers", {"Authorization": f"Bearer {KEY}"})
    return client.post(f"/api/partner/{endpoint}", body, "application/json", **options)


def get(client, address):
    return client.get(f"/api/partner/{address}", headers={"Authorization": f"Bearer {KEY}"})


def register(count):
    """Register sample schools, and return their ids in the ledger's order."""
    schools = [{"code": f"S{number}", "name": f"見本高校 {number}"} for number in range(count)]
    return sorted(school["id"] for school in _call("schools", {"schools": schools})["schools"])


def deliver(*items):
    """Apply one batch without HTTP, and return the results in the items' order."""
    results = _call("deliveries", make_batch(*items))["results"]
    assert len(results) == len(items)
    by_id = {result["item_id"]: result for result in results}
    return [by_id[item["item_id"]] for item in items]


def outcomes(*items):
    """Deliver, and give each item's reason, or its status where it has none."""
    return [result.get("reason", result["status"]) for result in deliver(*items)]


def read_ledger(**query):
    return json.loads(api.answer("GET", "ledger", content=urlencode(query, doseq=True).encode()))


def shown_at(placement=PLACEMENT):
    ads = Ad.objects.filter(portal_placement_id=placement)
    return sorted(map(str, ads.values_list("school_id", flat=True)))


def contract_schools(contract=CONTRACT):
    rows = ContractSchool.objects.filter(contract_id=contract)
    return sorted(map(str, rows.values_list("school_id", flat=True)))


def _call(endpoint, document):
    return json.loads(api.answer("POST", endpoint, content=json.dumps(document).encode()))
