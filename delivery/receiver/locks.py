"""The receiver's advisory locks. Their two-part keys can never collide with the sales lock."""

from collections.abc import Iterable
from uuid import UUID

from django.db import connection

from portal.db.locks import Lock, take_parts

WAIT = "10s"

# A placement that was never seen has no row to lock, so placements share advisory locks. There
# are few of them because PostgreSQL budgets 64 locks a connection.
STRIPES = 32
_REGISTRATION = STRIPES


def lock_placements(placement_ids: Iterable[UUID]) -> None:
    """Keep other batches off these placements until the transaction ends."""
    _lock({placement_id.int % STRIPES for placement_id in placement_ids})


def lock_registration() -> None:
    _lock({_REGISTRATION})


def _lock(keys: set[int]) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('lock_timeout', %s, true)", [WAIT])
    take_parts(Lock.RECEIVER, keys)
