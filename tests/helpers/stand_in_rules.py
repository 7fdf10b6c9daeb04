"""What the stand-in platform accepts as a delivery, and how it answers.

Where the contract is silent it takes the harshest reading: it refuses an unknown field, a null in
an optional field, a nullable field left out, a key sent twice and a date that is not ISO 8601.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import httpx


@dataclass
class Reply:
    status: int
    body: bytes | dict = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)


class RefusalError(Exception):
    def __init__(self, status, code, **more):
        self.reply = Reply(status, {"error": code, **more})


def text(most, least=0):
    """JavaScript counts UTF-16 units, so 𠮷 is two."""
    return lambda value: (
        isinstance(value, str)
        and least <= len(value.encode("utf-16-le", "surrogatepass")) // 2 <= most
    )


def matching(pattern):
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII)


def whole(least, most):
    return lambda value: type(value) is int and least <= value <= most


def or_null(rule):
    return lambda value: value is None or rule(value)


def is_https(value):
    with suppress(httpx.InvalidURL, UnicodeError):
        return text(2048)(value) and value.startswith("https://") and httpx.URL(value).host


def is_date(value):
    with suppress(ValueError):
        shape = matching(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?")
        return shape(value) and datetime.fromisoformat(value)


def are_uuids(value):
    return isinstance(value, list) and all(map(is_uuid, value))


is_uuid = matching(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# A name that ends in "?" may be left out.
REQUEST = {
    "advertiser": bool,
    "contract?": lambda value: True,
    "ads": lambda value: isinstance(value, list) and 1 <= len(value) <= 200,
}
ADVERTISER = {
    "portalCompanyId": is_uuid,
    "companyName": text(200, least=1),
    "status": matching("active|prospect|paused"),
    "industry?": text(100),
    "contactEmail?": text(320),
}
CONTRACT = {
    "portalContractId?": or_null(is_uuid),
    "monthlyFeeJpy": or_null(whole(0, 2**31 - 1)),
    "startedAt": or_null(is_date),
    "endedAt": or_null(is_date),
    "targetV2SchoolIds?": are_uuids,
}
AD = {
    "portalPlacementId": is_uuid,
    "v2SchoolId": is_uuid,
    "scope": matching("school|grade|department|class|monitor"),
    "scopeRef?": lambda value: isinstance(value, str),
    "targetMonitorIds?": are_uuids,
    "mediaType": matching("image|video"),
    "durationSec": whole(1, 300),
    "displayOrder": whole(0, 32767),
    "assetFetchUrl": is_https,
    "title?": text(60),
    "caption?": text(60),
    "linkUrl?": is_https,
}


def check(value, rules, where):
    if not isinstance(value, dict):
        raise RefusalError(400, "invalid_payload", detail=where)
    named = {name.rstrip("?"): rule for name, rule in rules.items()}
    wrong = [name for name in rules if name in named and name not in value]
    wrong += [name for name in value if name not in named or not named[name](value[name])]
    if wrong:
        raise RefusalError(400, "invalid_payload", detail=f"{where}.{wrong[0]}")


def key_of(ad):
    return ad["portalPlacementId"].lower(), ad["v2SchoolId"].lower()


def check_request(body):
    check(body, REQUEST, "body")
    check(body["advertiser"], ADVERTISER, "advertiser")
    if body.get("contract") is not None:
        check(body["contract"], CONTRACT, "contract")
    for index, ad in enumerate(body["ads"]):
        check(ad, AD, f"ads.{index}")
    if len(set(map(key_of, body["ads"]))) < len(body["ads"]):
        raise RefusalError(400, "invalid_payload", detail="ads: one key twice")
