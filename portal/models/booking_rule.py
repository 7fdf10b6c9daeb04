"""Which schools a placement should be booked at: said once, for `booking.py` and the database."""

from typing import Any

import pgtrigger
from django.utils.translation import gettext_lazy as _

from portal.rules import Rule

_MISMATCHES = """
    SELECT * FROM (
        SELECT placement.id AS placement_id, placement.code, placement.status,
               school.id AS school_id, school.signage_id,
               booking.id AS booking_id, booking.signage_id AS booked_signage_id,
               CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status
                    WHEN NOT pair.targeted THEN 'not_targeted'
               END AS left_out_because
        FROM (
            SELECT placement_id, school_id, bool_or(targeted) AS targeted
            FROM (
                SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted
                FROM portal_placement WHERE status IN ('held', 'confirmed')
                UNION ALL
                SELECT looped.id, member.school_id, true
                FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)
                WHERE looped.status IN ('held', 'confirmed')
                UNION ALL
                SELECT placement_id, school_id, false
                FROM portal_booking WHERE withdrawn_on IS NULL
            ) candidate
            WHERE {scope}
            GROUP BY placement_id, school_id
        ) pair
        JOIN portal_placement placement ON placement.id = pair.placement_id
        JOIN portal_school school ON school.id = pair.school_id
        LEFT JOIN portal_booking booking
            ON booking.placement_id = pair.placement_id AND booking.school_id = pair.school_id
            AND booking.withdrawn_on IS NULL
    ) compared
    WHERE CASE WHEN booking_id IS NULL THEN left_out_because IS NULL
               ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id
          END
"""


def mismatches_sql(*, scope: str) -> str:
    """Pairs of placement and school whose live booking is missing, unwanted or misaddressed."""
    return _MISMATCHES.format(scope=scope)


def bookings_match(*, scope: str, **trigger: Any) -> Rule:
    # A cancelled or ended placement is off air whatever its bookings say, so it is exempt:
    # no rule of ours may hold up a removal.
    return Rule(
        name="bookings_match_targets",
        message=_(
            "This change would leave placement %(subject)s booked at other schools than its "
            "primary school and its loop give. Make the change in the admin, which updates the "
            "bookings with it."
        ),
        offender=(
            f"SELECT code FROM ({mismatches_sql(scope=scope)}) mismatch "  # noqa: S608
            "WHERE status IN ('held', 'confirmed')"
        ),
        timing=pgtrigger.Deferred,
        **trigger,
    )
