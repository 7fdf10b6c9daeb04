"""Which schools a placement should be booked at: said once, for `booking.py` and the database."""

from typing import Any

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.rules import Rule

# OFFSET 0 keeps each lookup on its index. The planner guesses 200 pairs however narrow the scope,
# and would read whole tables for each row that a trigger checks.
_PAIRS = """
    SELECT placement.id AS placement_id, placement.code, placement.status,
           school.id AS school_id, school.signage_id,
           school.closed_on, school.agreement_ends_on,
           booking.id AS booking_id, booking.signage_id AS booked_signage_id,
           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status
                WHEN NOT pair.targeted THEN 'not_targeted'
                WHEN COALESCE(
                    school.closed_on <= GREATEST({today}, placement.starts_on),
                    school.listed_as_closed
                ) THEN 'school_closed'
                WHEN school.agreement_ends_on < GREATEST({today}, placement.starts_on)
                    THEN 'agreement_ended'
                WHEN EXISTS (
                    SELECT FROM portal_veto veto
                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id
                ) THEN 'vetoed'
                WHEN EXISTS (
                    SELECT FROM portal_categoryban ban
                    WHERE ban.school_id = school.id AND ban.category_id = (
                        SELECT advertiser.category_id FROM portal_contract contract
                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id
                        WHERE contract.id = placement.contract_id
                    )
                ) THEN 'category_banned'
           END AS left_out_because
    FROM (
        SELECT placement_id, school_id, bool_or(targeted) AS targeted
        FROM (
            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted
            FROM portal_placement
            WHERE status IN ('held', 'confirmed') AND primary_school_id IS NOT NULL
            UNION ALL
            SELECT chosen.placement_id, chosen.school_id, true
            FROM portal_placementschool chosen
            JOIN portal_placement choosing ON choosing.id = chosen.placement_id
            WHERE choosing.status IN ('held', 'confirmed')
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
    CROSS JOIN LATERAL (
        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0
    ) placement
    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school
    LEFT JOIN LATERAL (
        SELECT * FROM portal_booking
        WHERE placement_id = pair.placement_id AND school_id = pair.school_id
        AND withdrawn_on IS NULL OFFSET 0
    ) booking ON true
    OFFSET 0
"""


def pairs_sql(*, scope: str, today: str = "%(today)s") -> str:
    """Each placement with each school that it aims at or is booked at, and why it is left out."""
    return _PAIRS.format(scope=scope, today=today)


def mismatches_sql(*, scope: str, today: str = "%(today)s") -> str:
    """Pairs of placement and school whose live booking is missing, unwanted or misaddressed."""
    return f"""
        SELECT * FROM ({pairs_sql(scope=scope, today=today)}) compared
        WHERE CASE
            WHEN booking_id IS NULL THEN left_out_because IS NULL
            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id
        END
    """  # noqa: S608


def bookings_match(*, scope: str, **trigger: Any) -> Rule:
    # A cancelled or ended placement is off air whatever its bookings say, so it is exempt:
    # no rule of ours may hold up a removal. A school that is about to stop may have its booking or
    # not: a rule that knew the hour would refuse sound writes from midnight until `daily` ran.
    mismatches = mismatches_sql(scope=scope, today="'-infinity'::date")
    return Rule(
        name="bookings_match_targets",
        message=_(
            "This change would leave placement %(subject)s booked at other schools than its "
            "own and its loop's. Make the change in the admin, which updates the "
            "bookings with it."
        ),
        offender=f"""
            SELECT code FROM ({mismatches}) mismatch
            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR (
                closed_on IS NOT NULL OR agreement_ends_on <= GREATEST(current_date + 1, (
                    SELECT max(withdrawn_on) FROM portal_booking
                    WHERE school_id = mismatch.school_id
                ))
            ) IS NOT TRUE)
        """,  # noqa: S608
        timing=pgtrigger.Deferred,
        **trigger,
    )


class Recheck(models.Model):
    """A placement or a school whose bookings may be out of date. `booking.py` empties the table."""

    placement_id = models.UUIDField(null=True)
    school_id = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.placement_id or self.school_id)


def moves_placements(ids: str, **trigger: Any) -> tuple[pgtrigger.Trigger, Rule]:
    """The triggers for a write that can change where the placements in the SQL array are booked."""
    return _moves("placement_id", ids, trigger)


def moves_schools(ids: str, **trigger: Any) -> tuple[pgtrigger.Trigger, Rule]:
    """The triggers for a write that can change what the schools in the SQL array are booked for."""
    return _moves("school_id", ids, trigger)


def _moves(column: str, ids: str, trigger: dict[str, Any]) -> tuple[pgtrigger.Trigger, Rule]:
    # Made together, so that nothing the rule looks at can escape `rebooking()`.
    note = pgtrigger.Trigger(
        name="note_recheck",
        when=pgtrigger.After,
        func=f"""
            INSERT INTO portal_recheck ({column})
            SELECT DISTINCT id FROM unnest({ids}) id WHERE id IS NOT NULL;
            RETURN NULL;
        """,  # noqa: S608
        **trigger,
    )
    return note, bookings_match(scope=f"{column} = ANY ({ids})", **trigger)
