"""Raising a placement's revision, which is what puts it in the outbox."""

from collections.abc import Mapping
from datetime import date, datetime, time
from uuid import UUID

from django.db import connection
from django.db.models import F, Max, Q
from django.db.models.functions import Greatest
from django.utils import timezone

from delivery.protocol import MAX_SERIAL
from portal.db.locks import selling
from portal.models import Advertiser, Contract
from portal.models.placements import ON_AIR_SQL

_RAISE = """
    INSERT INTO delivery_publication AS stored
        (placement_id, revision, on_air, urgent, raised_at, raised_in)
    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,
           now(), pg_current_xact_id()::text::bigint
    FROM (
        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past
        FROM ({changes}) listed (placement_id, urgent, past) GROUP BY placement_id
    ) change
    CROSS JOIN LATERAL (
        SELECT count(*) > 0 AS on_air FROM portal_placement placement
        JOIN portal_contract contract ON contract.id = placement.contract_id
        JOIN portal_creative creative ON creative.id = placement.creative_id
        WHERE placement.id = change.placement_id AND {on_air}
    ) state
    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id
    WHERE {worth_sending}
    ON CONFLICT (placement_id) DO UPDATE SET
        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT {same_transaction})::int),
        urgent = EXCLUDED.urgent OR stored.urgent AND {same_transaction},
        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in
"""
_SAME_TRANSACTION = (
    "((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at))"
)


def raise_sql(changes: str, *, even_off_air: bool = False) -> str:
    """`changes` selects a placement's id, whether it is urgent, and a revision to move past.

    A placement that was off air and still is has nothing to say to the screens.
    """
    return _RAISE.format(
        changes=changes,
        on_air=ON_AIR_SQL,
        worth_sending="true" if even_off_air else "state.on_air OR last.on_air",
        same_transaction=_SAME_TRANSACTION,
    )


def republish(held_by_receiver: Mapping[UUID, int], *, urgent: bool = False) -> None:
    """Send placements again, each under a revision above ours and above the receiver's.

    Give 0 where the receiver's revision is not known.
    """
    changes = "SELECT id, %s, past FROM unnest(%s::uuid[], %s::bigint[]) given (id, past)"
    with selling(), connection.cursor() as cursor:
        cursor.execute(
            raise_sql(changes, even_off_air=True),
            [urgent, list(held_by_receiver), list(held_by_receiver.values())],
        )


def outrank_advertiser(advertiser_id: UUID, *, held_version: int | None) -> None:
    """Send an advertiser again with all its placements, in a version above the receiver's."""
    above = Greatest(F("version"), min(held_version or 0, MAX_SERIAL - 1)) + 1
    with selling():
        Advertiser.objects.filter(pk=advertiser_id).update(version=above)


def publish_fees_in_force(*, today: date) -> int:
    """Give a new version to each contract whose fee has changed since its last. Returns how many.

    A dated fee takes effect with no write, so no trigger tells the receiver of it.
    A version is the clock in microseconds, so it tells whether the fee's day had come.
    """
    changes = Q(fees__starts_on__gt=F("starts_on"), fees__starts_on__lte=today)
    contracts = (
        Contract.objects.filter(changes, status=Contract.Status.ACTIVE)
        .values_list("pk", "version")
        .annotate(changed_on=Max("fees__starts_on"))
    )
    with selling():
        stale = [pk for pk, version, changed_on in contracts if version < _version_at(changed_on)]
        return Contract.objects.filter(pk__in=stale).update(version=F("version") + 1)


def _version_at(day: date) -> int:
    return int(timezone.make_aware(datetime.combine(day, time.min)).timestamp()) * 1_000_000
