"""The only writer of bookings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.utils import timezone

from portal.db.locks import selling
from portal.models import Booking, LoopSchool, Placement, School
from portal.models.booking_rule import mismatches_sql
from portal.models.placements import PROTOCOL_SETTING, WithdrawalReason
from portal.project.signage import is_kimiterrace
from portal.tuning import replan_after_bulk_write

_TABLES = (Booking, LoopSchool, Placement, School)

# A booking that was only waiting for its school to be connected takes the new id. One that has
# gone out under an id keeps it and is withdrawn, so that the receiver is told to remove that ad.
# MATERIALIZED, or stale statistics can have the mismatches worked out again for each booking.
_MEND_EXISTING = """
    WITH mended AS MATERIALIZED (
        SELECT booking_id, signage_id, COALESCE(
            left_out_because, CASE WHEN booked_signage_id IS NOT NULL THEN %(reconnected)s END
        ) AS reason
        FROM ({mismatches}) mismatch WHERE booking_id IS NOT NULL
    )
    UPDATE portal_booking booking SET
        signage_id = CASE WHEN reason IS NULL THEN mended.signage_id ELSE booking.signage_id END,
        withdrawn_on = CASE WHEN reason IS NOT NULL THEN %(today)s END,
        withdrawn_because = COALESCE(reason, '')
    FROM mended WHERE booking.id = mended.booking_id
    RETURNING reason IS NOT NULL
"""

# The sort ends all reading before the first insert, so that no lookup wades through new rows.
_ADD_MISSING = """
    INSERT INTO portal_booking
        (placement_id, school_id, signage_id, booked_on, withdrawn_because)
    SELECT placement_id, school_id, signage_id, %(today)s, ''
    FROM ({mismatches}) mismatch ORDER BY code, school_id
"""

_TAKE_RECHECKS = """
    WITH taken AS (DELETE FROM portal_recheck RETURNING placement_id, school_id)
    SELECT array_agg(DISTINCT placement_id) FILTER (WHERE placement_id IS NOT NULL),
           array_agg(DISTINCT school_id) FILTER (WHERE school_id IS NOT NULL)
    FROM taken
"""


@dataclass
class BookingChanges:
    added: int = 0
    withdrawn: int = 0
    connected: int = 0


def sync_bookings() -> BookingChanges:
    """Bring all bookings in line with the placements, loops and schools, as of today."""
    changes = BookingChanges()
    with selling():
        _mend(changes, scope="true")
    return changes


def _follow_rechecks(changes: BookingChanges) -> None:
    """Only what triggers noted, so that a save costs what it touches."""
    with connection.cursor() as cursor:
        cursor.execute(_TAKE_RECHECKS)
        placements, schools = cursor.fetchone()
    replan_after_bulk_write(*_TABLES, rows=len(placements or ()) + len(schools or ()))
    # One after the other: joined by OR, neither could use its index.
    if placements:
        _mend(changes, scope="placement_id = ANY (%(ids)s::uuid[])", ids=placements)
    if schools:
        _mend(changes, scope="school_id = ANY (%(ids)s::bigint[])", ids=schools)


def _mend(changes: BookingChanges, *, scope: str, **values: Any) -> None:
    values |= {"today": timezone.localdate(), "reconnected": WithdrawalReason.RECONNECTED.value}
    mismatches = mismatches_sql(scope=scope)
    with connection.cursor() as cursor:
        cursor.execute(_MEND_EXISTING.format(mismatches=mismatches), values)
        was_withdrawn = [row[0] for row in cursor.fetchall()]
        if is_kimiterrace():
            cursor.execute(f"SET LOCAL {PROTOCOL_SETTING} = kimiterrace")
        cursor.execute(_ADD_MISSING.format(mismatches=mismatches), values)
        added = cursor.rowcount
    replan_after_bulk_write(*_TABLES, rows=added + len(was_withdrawn))
    changes.added += added
    changes.withdrawn += was_withdrawn.count(True)
    changes.connected += was_withdrawn.count(False)


@contextmanager
def rebooking() -> Iterator[BookingChanges]:
    """Change placements, loops or schools, and have the bookings follow in the same commit.

    The counts are filled in when the block ends.
    """
    changes = BookingChanges()
    with selling():
        yield changes
        _follow_rechecks(changes)
