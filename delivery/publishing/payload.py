"""What a placement says to the screens: read as of one instant, and put as the partner API asks.

A read that fails raises. Taken for an empty answer, it would take ads off screens.

Ids stay text from the database to the wire. Each subquery with an OFFSET is run once a key, which
no statistics can turn into a join over whole tables.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import connection, transaction
from pydantic_core import to_json

from portal.db.queries import array_of
from portal.db_errors import DATABASE_ERRORS, classify
from portal.media.storage import asset_url
from portal.models.consents import may_show_sql
from portal.models.placements import ON_AIR_SQL
from portal.sales.prices import TotalPrice
from portal.tuning import BY_INDEX

_PLACEMENTS = """
    SELECT placement.id::text, placement.starts_on, placement.ends_on, seconds, display_order,
        file, media_type, title, caption, link_url,
        contract_id::text, contract.version, contract.starts_on, contract.ends_on, advertiser.*,
        placement.creative_id
    FROM portal_placement placement LEFT JOIN LATERAL (
        SELECT status, file, media_type, title, caption, link_url FROM portal_creative
        WHERE id = placement.creative_id OFFSET 0
    ) creative ON true, LATERAL (
        SELECT status, version, starts_on, ends_on, advertiser_id FROM portal_contract
        WHERE id = placement.contract_id OFFSET 0
    ) contract, LATERAL (
        SELECT id::text, version, name, status,
            (SELECT name FROM portal_category WHERE id = category_id)
        FROM portal_advertiser WHERE id = contract.advertiser_id OFFSET 0
    ) advertiser
    WHERE placement.id = ANY(%(ids)s::uuid[])
"""

_REVISIONS = """
    SELECT placement_id::text, revision FROM delivery_publication
    WHERE placement_id = ANY(%(ids)s::uuid[])
"""

_MAY_SHOW = may_show_sql(
    school="booking.school_id",
    creative="(SELECT creative_id FROM portal_placement WHERE id = booking.placement_id)",
)
# A booking with no id has never gone out. It waits, and `Booking.objects.waiting()` shows it.
_SCHOOLS = f"""
    SELECT placement_id::text, signage_id::text, withdrawn_on IS NULL AND {_MAY_SHOW}
    FROM portal_booking booking
    WHERE placement_id = ANY(%(ids)s::uuid[]) AND signage_id IS NOT NULL
    UNION ALL
    SELECT placement_id::text, signage_id::text, false FROM delivery_adremoval
    WHERE placement_id = ANY(%(ids)s::uuid[])
"""  # noqa: S608

_FEES = """
    SELECT contract_id::text, starts_on, monthly_yen, NULL::date FROM portal_fee
    WHERE contract_id = ANY(%(ids)s::uuid[])
    UNION ALL
    SELECT id::text, starts_on, total_yen, GREATEST(ends_on, priced_through) FROM portal_contract
    WHERE id = ANY(%(ids)s::uuid[]) AND total_yen IS NOT NULL
"""


class LookupFailedError(Exception):
    def __init__(self, lookup: str, message: str) -> None:
        super().__init__(message)
        self.lookup = lookup


class OnAir(NamedTuple):
    """A placement that is on air."""

    id: str
    starts_on: date
    ends_on: date | None
    seconds: int
    display_order: int
    file: str
    media_type: str
    title: str
    caption: str
    link_url: str
    contract_id: str
    contract_version: int
    contract_starts_on: date
    contract_ends_on: date | None
    advertiser_id: str
    advertiser_version: int
    advertiser_name: str
    advertiser_status: str
    category: str | None
    creative_id: int | None = None


@dataclass(frozen=True)
class Snapshot:
    revisions: dict[str, int]
    on_air: dict[str, OnAir]
    # By placement: each id that it went out under or a person removed, and whether to show it.
    schools: dict[str, dict[str, bool]]
    # By contract, oldest first.
    fees: dict[str, list[tuple[date, int]]]


def read_snapshot(placement_ids: Collection[str]) -> Snapshot:
    try:
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            cursor.execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; {BY_INDEX}")
            rows = _look_up("placements", f"{_PLACEMENTS} AND {ON_AIR_SQL}", placement_ids)
            on_air = {row[0]: OnAir._make(row) for row in rows}
            return Snapshot(
                revisions=dict(_look_up("revisions", _REVISIONS, placement_ids)),
                on_air=on_air,
                schools=_schools(placement_ids),
                fees=_fees({placement.contract_id for placement in on_air.values()}),
            )
    except DATABASE_ERRORS as error:
        raise LookupFailedError("snapshot", classify(error).message) from error


def read_terms(placement_id: str, *, schools: list[str], today: date) -> dict[str, Any] | None:
    """A delivery's advertiser and contract, on air or not. None for a placement unknown here."""
    for placement in map(OnAir._make, _look_up("placements", _PLACEMENTS, [placement_id])):
        fees = _fees([placement.contract_id])[placement.contract_id]
        return _terms(placement, schools=schools, fee=_fee_in_force(placement, fees, today=today))
    return None


def _schools(ids: Collection[str]) -> dict[str, dict[str, bool]]:
    schools: dict[str, dict[str, bool]] = {placement_id: {} for placement_id in ids}
    for placement, school, live in _look_up("schools", _SCHOOLS, ids):
        schools[placement][school] = live or schools[placement].get(school, False)
    return schools


def _fees(contract_ids: Collection[str]) -> dict[str, list[tuple[date, int]]]:
    """The receiver knows only monthly fees, so a total price goes as its average."""
    fees: dict[str, list[tuple[date, int]]] = {}
    averages = {}
    for contract, day, yen, until in sorted(
        _look_up("fees", _FEES, contract_ids), key=itemgetter(1)
    ):
        if until:
            averages[contract] = [(day, TotalPrice(yen, day, until).monthly())]
        else:
            fees.setdefault(contract, []).append((day, yen))
    return fees | averages


def _look_up(name: str, statement: str, ids: Iterable[str]) -> list[Any]:
    try:
        with connection.cursor() as cursor:
            cursor.execute(statement.lstrip(), {"ids": array_of(ids)})
            return list(cursor.fetchall())
    except DATABASE_ERRORS as error:
        raise LookupFailedError(name, classify(error).message) from error


class Payload(NamedTuple):
    item_id: str
    revision: int
    ads: int
    seconds: int
    body: str
    shown: Sequence[str] = ()
    removed: Sequence[str] = ()
    paused: bool = False
    starts_on: date | None = None
    ends_on: date | None = None
    creative_id: int | None = None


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
        shown=shown,
        removed=removed,
        paused=placement is not None and placement.advertiser_status == "paused",
        starts_on=placement.starts_on if placement else None,
        ends_on=placement.ends_on if placement else None,
        creative_id=placement.creative_id if placement else None,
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
    ads = [{"v2SchoolId": school} | ad for school in schools]
    return _terms(placement, schools=schools, fee=fee) | {"ads": ads}


def _terms(placement: OnAir, *, schools: list[str], fee: int) -> dict[str, Any]:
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
