"""Keeps what the receiver has confirmed, and closes the items which that makes needless."""

from collections.abc import Sequence

from django.db import connection
from pydantic_core import to_json

from delivery.models.outbox import AttemptResult
from delivery.models.publications import AD
from delivery.outbox.handlers import Settled
from delivery.outbox.leases import supersede

_CONFIRM = """
    INSERT INTO delivery_confirmation AS stored (placement_id, revision, ads, seconds)
    SELECT * FROM json_to_recordset(%s) given (id uuid, revision bigint, ads int, seconds int)
    ON CONFLICT (placement_id) DO UPDATE SET
        revision = GREATEST(stored.revision, EXCLUDED.revision),
        ads = EXCLUDED.ads, seconds = EXCLUDED.seconds, confirmed_at = now()
    WHERE EXCLUDED.revision >= stored.revision
"""


_CONFIRMED_REVISION = "SELECT revision FROM delivery_confirmation WHERE placement_id = key::uuid"


def confirm(settled: Sequence[Settled]) -> None:
    """What gets confirmed is the revision that was sent, which may be later than the item's."""
    confirmed = [
        {"id": item.key} | outcome.facts
        for item, outcome in settled
        if outcome.result is AttemptResult.SENT and outcome.facts
    ]
    keys = {item.key for item, _outcome in settled}
    with connection.cursor() as cursor:
        cursor.execute(_CONFIRM, [to_json(confirmed).decode()])
    supersede(kind=AD, keys=keys, up_to=_CONFIRMED_REVISION)
