"""What the receiver really stores, read from its ad rows a page at a time."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import connection
from django.utils.translation import gettext as _
from pydantic_core import to_json

from delivery.protocol import JAPAN, LedgerQuery, LedgerTotal, StoredAd

_AD_FIELDS = [(name, field.alias) for name, field in StoredAd.model_fields.items()]

# One statement, so that the total and the rows come from one snapshot. The total is worked out
# once, and only for a first page. The kimiterrace portal's ads are left out: to a sender in this
# protocol they would be extra, and it can neither change nor remove them.
READ_PAGE = """
    WITH matching AS NOT MATERIALIZED (
        SELECT * FROM receiver_ad
        WHERE (%(all)s OR portal_placement_id = ANY (%(placement_ids)s::uuid[]))
        AND portal_placement_id NOT IN (SELECT record_id FROM receiver_portalplacement)
    ), page AS (
        SELECT ad.*, placement.revision, placement.contract_id
        FROM (
            SELECT * FROM matching
            WHERE %(first)s
                OR (portal_placement_id, school_id) > (%(placement)s::uuid, %(school)s::uuid)
            ORDER BY portal_placement_id, school_id
            LIMIT %(limit)s
        ) AS ad
        JOIN receiver_placementrecord AS placement ON placement.id = ad.portal_placement_id
    ), contract AS MATERIALIZED (
        SELECT contract.id, contract.advertiser_id, advertiser.status, advertiser.version,
            (SELECT count(*) FROM receiver_contractschool WHERE contract_id = contract.id) AS size
        FROM receiver_contractrecord AS contract
        JOIN receiver_advertiserrecord AS advertiser ON advertiser.id = contract.advertiser_id
        WHERE contract.id IN (SELECT contract_id FROM page)
    )
    SELECT page.*, contract.advertiser_id, contract.status, contract.version, contract.size,
        (SELECT ARRAY[count(*), sum(duration_sec)] FROM matching WHERE %(first)s) AS total
    FROM page LEFT JOIN contract ON contract.id = page.contract_id
    ORDER BY page.portal_placement_id, page.school_id
"""


class BadCursorError(Exception):
    pass


def read_page(query: LedgerQuery) -> bytes:
    """A LedgerPage as JSON. Not made of models, which are slow and would refuse a damaged row."""
    found = _fetch(query)
    rows = found[: query.limit]
    page: dict[str, object] = {
        "rows": [_ledger_row(row, versions=query.versions) for row in rows],
        "next": _cursor_after(rows[-1]) if len(found) > query.limit else None,
    }
    if not query.after:
        page["total"] = _total(found)
    return to_json(page)


def _fetch(query: LedgerQuery) -> list[dict[str, Any]]:
    placement, school = _read_cursor(query.after) if query.after else (None, None)
    parameters: dict[str, Any] = {
        "all": not query.placement_id,
        "placement_ids": query.placement_id,
        "first": not query.after,
        "placement": placement,
        "school": school,
        "limit": query.limit + 1,  # The extra row tells whether another page follows.
    }
    with connection.cursor() as cursor:
        cursor.execute(READ_PAGE, parameters)
        columns = [column.name for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]


def _total(found: Sequence[dict[str, Any]]) -> LedgerTotal:
    count, seconds = found[0]["total"] if found else (0, 0)
    return LedgerTotal(count=count, seconds=seconds)


def _ledger_row(row: dict[str, Any], *, versions: bool) -> dict[str, object]:
    row["v2_school_id"], row["scope"] = row["school_id"], "school"
    row["starts_at"] = row["starts_at"].astimezone(JAPAN)
    row["ends_at"] = row["ends_at"] and row["ends_at"].astimezone(JAPAN)
    return {
        "revision": row["revision"],
        "portalCompanyId": row["advertiser_id"],
        "advertiserStatus": row["status"],
        "portalContractId": row["contract_id"],
        "contractSchoolCount": row["size"],
        "ad": {on_the_wire: row[column] for column, on_the_wire in _AD_FIELDS},
        **({"advertiserVersion": row["version"]} if versions else {}),
    }


def _cursor_after(row: dict[str, Any]) -> str:
    return f"{row['portal_placement_id'].hex}{row['school_id'].hex}"


def _read_cursor(cursor: str) -> tuple[UUID, UUID]:
    try:
        return UUID(cursor[:32]), UUID(cursor[32:])
    except ValueError as error:
        raise BadCursorError(_("after should be the next value of an earlier page.")) from error
