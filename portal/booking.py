"""The only writer of bookings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from django.db import connection
from django.utils import timezone

from portal.models import Booking, LoopSchool, Placement, School
from portal.models.booking_rule import mismatches_sql
from portal.models.placements import WithdrawalReason
from portal.planner import replan_after_bulk_write
from portal.sales_lock import selling

# A booking that was only waiting for its school to be connected takes the new id. One that has
# gone out under an id keeps it and is withdrawn, so that the receiver is told to remove that ad.
_MEND_EXISTING = f"""
    UPDATE portal_booking booking SET
        signage_id = CASE WHEN reason IS NULL THEN mended.signage_id ELSE booking.signage_id END,
        withdrawn_on = CASE WHEN reason IS NOT NULL THEN %(today)s END,
        withdrawn_because = COALESCE(reason, '')
    FROM (
        SELECT booking_id, signage_id, COALESCE(
            left_out_because, CASE WHEN booked_signage_id IS NOT NULL THEN %(reconnected)s END
        ) AS reason
        FROM ({mismatches_sql(scope="true")}) mismatch
    ) mended
    WHERE booking.id = mended.booking_id
    RETURNING reason IS NOT NULL
"""  # noqa: S608

_ADD_MISSING = f"""
    INSERT INTO {Booking._meta.db_table}
        (placement_id, school_id, signage_id, booked_on, withdrawn_because)
    SELECT placement_id, school_id, signage_id, %(today)s, ''
    FROM ({mismatches_sql(scope="true")}) mismatch
"""  # noqa: S608


@dataclass
class BookingChanges:
    added: int = 0
    withdrawn: int = 0
    connected: int = 0


def sync_bookings() -> BookingChanges:
    """Bring all bookings in line with the placements, loops and schools."""
    values: dict[str, date | str] = {
        "today": timezone.localdate(),
        "reconnected": WithdrawalReason.RECONNECTED.value,
    }
    with selling(), connection.cursor() as cursor:
        cursor.execute(_MEND_EXISTING, values)
        was_withdrawn = [row[0] for row in cursor.fetchall()]
        cursor.execute(_ADD_MISSING, values)
        rows = cursor.rowcount + len(was_withdrawn)
        replan_after_bulk_write(Booking, LoopSchool, Placement, School, rows=rows)
        return BookingChanges(
            added=cursor.rowcount,
            withdrawn=was_withdrawn.count(True),
            connected=was_withdrawn.count(False),
        )


@contextmanager
def rebooking() -> Iterator[BookingChanges]:
    """Change placements, loops or schools, and have the bookings follow in the same commit.

    The counts are filled in when the block ends.
    """
    changes = BookingChanges()
    with selling():
        yield changes
        vars(changes).update(vars(sync_bookings()))
