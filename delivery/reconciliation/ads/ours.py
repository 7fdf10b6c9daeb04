"""Our two sides of a placement: what was sold, and what the outbox recorded of it.

Nothing here comes from the payload builder, not even what is on air, so that a fault in the builder
shows as a difference.
"""

from collections.abc import Generator, Sequence
from datetime import date
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection

# Waiting any longer than this is no longer "on its way".
_OVERDUE = "24 hours"
_ROWS_PER_FETCH = 1000

# Of a `booking` of a `sold` placement: its school has not refused the ad, nor has yet to agree.
# Written apart from the sender's rule, so that a fault in that one shows as a difference.
_WELCOME = """(
    SELECT CASE WHEN count(answer.id) = 0 THEN NOT bool_or(asks_first)
        ELSE (array_agg(agreed ORDER BY answer.id DESC))[1] END
    FROM portal_school school LEFT JOIN portal_consent answer
        ON answer.school_id = school.id AND answer.creative_id = sold.creative_id
    WHERE school.id = booking.school_id
)"""

_READ = f"""
    WITH sold AS NOT MATERIALIZED (
        SELECT placement.id, placement.code, placement.contract_id, placement.starts_on,
            placement.ends_on, placement.seconds, placement.display_order, placement.creative_id,
            contract.advertiser_id, advertiser.status AS advertiser_status,
            creative.media_type, creative.file, creative.title, creative.caption, creative.link_url,
            placement.status = 'confirmed' AND contract.status = 'active'
                AND creative.status IS NOT DISTINCT FROM 'approved' AS on_air
        FROM portal_placement placement
        JOIN portal_contract contract ON contract.id = placement.contract_id
        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id
        LEFT JOIN portal_creative creative ON creative.id = placement.creative_id
    ), known AS (
        SELECT id FROM portal_placement WHERE %(all)s OR id = ANY (%(ids)s::uuid[])
        UNION
        SELECT placement_id FROM delivery_publication
        WHERE %(all)s OR placement_id = ANY (%(ids)s::uuid[])
    ), contract_size AS MATERIALIZED (
        SELECT sold.contract_id, count(DISTINCT booking.signage_id) AS schools
        FROM sold
        JOIN delivery_publication issued ON issued.placement_id = sold.id
        JOIN delivery_confirmation confirmed
            ON confirmed.placement_id = sold.id AND confirmed.revision >= issued.revision
        JOIN portal_booking booking
            ON booking.placement_id = sold.id AND booking.withdrawn_on IS NULL
        WHERE sold.on_air AND {_WELCOME} AND (%(all)s OR sold.contract_id = ANY (ARRAY(
            SELECT contract_id FROM portal_placement WHERE id = ANY (%(ids)s::uuid[])
        )))
        GROUP BY sold.contract_id
    )
    SELECT known.id, sold.code, sold.on_air IS TRUE, sold.advertiser_id, sold.advertiser_status,
        sold.contract_id, sold.starts_on, sold.ends_on, sold.seconds, sold.display_order,
        sold.media_type, sold.file, sold.title, sold.caption, sold.link_url,
        COALESCE(booked.live, '{{}}'), COALESCE(booked.former, '{{}}'),
        COALESCE(booked.waiting, '{{}}'),
        COALESCE(issued.revision, 0), COALESCE(confirmed.revision, 0),
        COALESCE(confirmed.ads, 0), COALESCE(confirmed.seconds, 0),
        item.id, item.state, item.reason, item.detail, item.overdue IS TRUE,
        COALESCE(contract_size.schools, 0)
    FROM known
    LEFT JOIN sold ON sold.id = known.id
    LEFT JOIN delivery_publication issued ON issued.placement_id = known.id
    LEFT JOIN delivery_confirmation confirmed ON confirmed.placement_id = known.id
    LEFT JOIN contract_size ON contract_size.contract_id = sold.contract_id
    CROSS JOIN LATERAL (
        SELECT array_agg(signage_id ORDER BY id) FILTER (WHERE due AND connected) AS live,
            array_agg(school_id ORDER BY id) FILTER (WHERE due AND NOT connected) AS waiting,
            array_agg(signage_id ORDER BY id) FILTER (WHERE NOT due AND connected) AS former
        FROM (
            SELECT id, school_id, signage_id, signage_id IS NOT NULL AS connected,
                sold.on_air AND withdrawn_on IS NULL AND {_WELCOME} AS due
            FROM portal_booking booking WHERE placement_id = known.id OFFSET 0
        ) booking
    ) booked
    LEFT JOIN LATERAL (
        SELECT id, state, reason, detail,
            GREATEST(
                created_at, (SELECT max(made_at) FROM delivery_intervention WHERE item_id = item.id)
            ) < now() - interval '{_OVERDUE}' AS overdue
        FROM delivery_outboxitem item
        WHERE issued.revision > COALESCE(confirmed.revision, 0)
        AND kind = 'ad' AND key = known.id::text AND revision > COALESCE(confirmed.revision, 0)
        ORDER BY state IN ('pending', 'sending', 'failed') DESC, revision DESC LIMIT 1
    ) item ON true
    WHERE sold.on_air OR issued.revision IS NOT NULL OR NOT %(all)s OR confirmed.ads > 0
    ORDER BY known.id
"""  # noqa: S608


class Booked(NamedTuple):
    """With only an id, it stands for a placement that is unknown here."""

    id: UUID
    code: str | None = None
    on_air: bool = False
    advertiser_id: UUID | None = None
    advertiser_status: str | None = None
    contract_id: UUID | None = None
    starts_on: date = date.min
    ends_on: date | None = None
    seconds: int = 0
    display_order: int = 0
    media_type: str | None = None
    file: str | None = None
    title: str | None = None
    caption: str | None = None
    link_url: str | None = None
    # The receiver's ids of the schools that should show it, and of its other bookings.
    schools: Sequence[UUID] = ()
    former_schools: Sequence[UUID] = ()
    # Our ids of the schools that should show it, but are not connected.
    waiting: Sequence[int] = ()
    revision: int = 0
    confirmed_revision: int = 0
    confirmed_ads: int = 0
    confirmed_seconds: int = 0
    # The outbox item that is to deliver an unconfirmed revision, or the last that failed to.
    item_id: int | None = None
    item_state: str | None = None
    item_reason: str | None = None
    item_detail: str | None = None
    item_overdue: bool = False
    # How many schools the contract's live, confirmed bookings are at.
    contract_schools: int = 0

    @property
    def confirmed(self) -> bool:
        if self.revision == 0:
            return not self.on_air
        return self.confirmed_revision >= self.revision

    @property
    def in_flight(self) -> bool:
        return self.item_state in {"pending", "sending", "failed"}


def stream_booked() -> Generator[Booked, None, None]:
    """Every placement that is or ever was on air, by id. The server holds the one snapshot."""
    with connection.chunked_cursor() as cursor:
        cursor.execute(_READ, _scope(None))
        while rows := cursor.fetchmany(_ROWS_PER_FETCH):
            yield from map(Booked._make, rows)


def read_booked(ids: Sequence[UUID]) -> dict[UUID, Booked]:
    with connection.cursor() as cursor:
        cursor.execute(_READ, _scope(ids))
        found = {row[0]: Booked(*row) for row in cursor.fetchall()}
    return {each: found.get(each) or Booked(each) for each in ids}


def _scope(ids: Sequence[UUID] | None) -> dict[str, Any]:
    return {"all": ids is None, "ids": list(ids or ())}
