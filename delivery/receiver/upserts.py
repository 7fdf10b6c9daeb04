"""Writes accepted items, with one statement a table however many there are.

Batches share advertisers, contracts and their schools. Every batch writes those tables in the
same order, and each table in key order, so two batches cannot deadlock.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from pydantic_core import to_json

from delivery.protocol import Delivery, Item
from delivery.receiver.verdicts import target_schools

# An equal version is written where it differs, so that a repair restores a damaged row.
UPSERT_ADVERTISERS = """
    INSERT INTO receiver_advertiserrecord AS held (id, version, name, industry, status)
    SELECT * FROM json_to_recordset(%s) AS sent (
        portal_company_id uuid, version bigint, company_name text, industry text, status text
    )
    ORDER BY portal_company_id
    ON CONFLICT (id) DO UPDATE
    SET version = excluded.version, name = excluded.name, industry = excluded.industry,
        status = excluded.status
    WHERE excluded.version >= held.version AND excluded IS DISTINCT FROM held
"""

UPSERT_CONTRACTS = """
    INSERT INTO receiver_contractrecord AS held
        (id, version, advertiser_id, monthly_fee, started_at, ended_at)
    SELECT * FROM json_to_recordset(%s) AS sent (
        portal_contract_id uuid, version bigint, advertiser_id uuid, monthly_fee_jpy bigint,
        started_at timestamptz, ended_at timestamptz
    )
    ORDER BY portal_contract_id
    ON CONFLICT (id) DO UPDATE
    SET version = excluded.version, advertiser_id = excluded.advertiser_id,
        monthly_fee = excluded.monthly_fee, started_at = excluded.started_at,
        ended_at = excluded.ended_at
    WHERE excluded.version >= held.version AND excluded IS DISTINCT FROM held
"""

# The union: nothing is read and nothing is removed, so overlapping batches lose no school.
ADD_CONTRACT_SCHOOLS = """
    INSERT INTO receiver_contractschool (contract_id, school_id)
    SELECT sent.contract_id, school_id
    FROM json_to_recordset(%s) AS sent (contract_id uuid, school_ids uuid[]),
        unnest(sent.school_ids) AS school_id
    ORDER BY 1, 2
    ON CONFLICT (contract_id, school_id) DO NOTHING
"""

UPSERT_PLACEMENTS = """
    INSERT INTO receiver_placementrecord AS held (id, revision, contract_id, ad_title, received_at)
    SELECT id, revision, contract_id, coalesce(title, ''), statement_timestamp()
    FROM json_to_recordset(%s) AS sent (id uuid, revision bigint, contract_id uuid, title text)
    ON CONFLICT (id) DO UPDATE
    SET revision = excluded.revision, received_at = excluded.received_at,
        contract_id = coalesce(excluded.contract_id, held.contract_id),
        ad_title = coalesce(nullif(excluded.ad_title, ''), held.ad_title)
    WHERE excluded.revision > held.revision
"""

REMOVE_ADS = """
    DELETE FROM receiver_ad AS ad
    USING json_to_recordset(%s) AS sent (placement_id uuid, school_ids uuid[])
    WHERE ad.portal_placement_id = sent.placement_id AND ad.school_id = ANY (sent.school_ids)
"""

UPSERT_ADS = """
    INSERT INTO receiver_ad (
        portal_placement_id, school_id, media_type, asset_fetch_url, duration_sec, display_order,
        starts_at, ends_at, title, caption, link_url
    )
    SELECT * FROM json_to_recordset(%s) AS sent (
        portal_placement_id uuid, v2_school_id uuid, media_type text, asset_fetch_url text,
        duration_sec smallint, display_order smallint, starts_at timestamptz, ends_at timestamptz,
        title text, caption text, link_url text
    )
    ON CONFLICT (portal_placement_id, school_id) DO UPDATE
    SET media_type = excluded.media_type, asset_fetch_url = excluded.asset_fetch_url,
        duration_sec = excluded.duration_sec, display_order = excluded.display_order,
        starts_at = excluded.starts_at, ends_at = excluded.ends_at, title = excluded.title,
        caption = excluded.caption, link_url = excluded.link_url
"""

# Counts can arrive long after a takedown, and are checked against these.
ADD_PLACEMENT_SCHOOLS = """
    INSERT INTO receiver_placementschool (placement_id, school_id)
    SELECT sent.placement_id, unnest(sent.school_ids)
    FROM json_to_recordset(%s) AS sent (placement_id uuid, school_ids uuid[])
    ON CONFLICT (placement_id, school_id) DO NOTHING
"""

Row = dict[str, Any]


def write(items: Sequence[Item]) -> None:
    """Store items that were accepted in this order, under their placements' locks."""
    deliveries = [item.delivery for item in items if item.delivery]
    latest = {item.placement_id: item for item in items}.values()
    execute(UPSERT_ADVERTISERS, _advertisers(deliveries))
    execute(UPSERT_CONTRACTS, _contracts(deliveries))
    execute(ADD_CONTRACT_SCHOOLS, map(_contract_schools, deliveries))
    execute(UPSERT_PLACEMENTS, _placements(items))
    execute(REMOVE_ADS, _removals(items))
    execute(UPSERT_ADS, (ad for item in latest for ad in item.ads))
    execute(ADD_PLACEMENT_SCHOOLS, (_placement_schools(item) for item in items if item.ads))


def execute(statement: str, rows: Iterable[object]) -> None:
    if listed := list(rows):
        with connection.cursor() as cursor:
            cursor.execute(statement, [to_json(listed, by_alias=False).decode()])


def _advertisers(deliveries: Sequence[Delivery]) -> Iterable[object]:
    oldest_first = sorted((each.advertiser for each in deliveries), key=lambda each: each.version)
    return {advertiser.portal_company_id: advertiser for advertiser in oldest_first}.values()


def _contracts(deliveries: Sequence[Delivery]) -> Iterable[Row]:
    oldest_first = sorted(deliveries, key=lambda each: each.contract.version)
    for delivery in {each.contract.portal_contract_id: each for each in oldest_first}.values():
        terms = delivery.contract.model_dump(exclude={"target_v2_school_ids"})
        yield terms | {"advertiser_id": delivery.advertiser.portal_company_id}


def _contract_schools(delivery: Delivery) -> Row:
    contract_id = delivery.contract.portal_contract_id
    return {"contract_id": contract_id, "school_ids": target_schools(delivery)}


def _placements(items: Sequence[Item]) -> Iterable[Row]:
    rows: dict[object, Row] = {}
    for item in items:
        row = rows.setdefault(item.placement_id, {"id": item.placement_id})
        row["revision"] = item.revision
        if item.delivery:
            row["contract_id"] = item.delivery.contract.portal_contract_id
            row["title"] = item.ads[0].title
    return rows.values()


def _placement_schools(item: Item) -> Row:
    return {"placement_id": item.placement_id, "school_ids": [ad.v2_school_id for ad in item.ads]}


def _removals(items: Sequence[Item]) -> Iterable[Row]:
    """Only schools that an item names are ever removed."""
    for item in items:
        if removed := set(item.removed_school_ids).difference(ad.v2_school_id for ad in item.ads):
            yield {"placement_id": item.placement_id, "school_ids": removed}
