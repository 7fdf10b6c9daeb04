"""Finds out which ads a change takes down by making it, and undoes it unless that was agreed.

Comparing before with after covers every cause, so no form or action has to predict its effects.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.sales_lock import selling

# The ads that screens play now, or will from their first day.
_DUE = """
    SELECT booking.id, booking.placement_id, booking.school_id,
           placement.starts_on <= %(today)s AS started
    FROM portal_booking booking
    JOIN portal_placement placement ON placement.id = booking.placement_id
    JOIN portal_contract contract ON contract.id = placement.contract_id
    JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id
    JOIN portal_creative creative ON creative.id = placement.creative_id
    WHERE booking.withdrawn_on IS NULL AND booking.signage_id IS NOT NULL
    AND placement.status = 'confirmed' AND contract.status = 'active'
    AND creative.status = 'approved' AND advertiser.status = 'active'
    AND (placement.ends_on IS NULL OR placement.ends_on >= %(today)s)
"""

# As text, since the ids only go back to the server.
_BEFORE = f"SELECT array_agg(id)::text, array_agg(started)::text FROM ({_DUE}) due"  # noqa: S608

# By pair, not by booking: a school that is connected under a new id keeps its ads.
_LOST = f"""
    SELECT placement.code, school.code, school.name
    FROM (
        SELECT DISTINCT placement_id, school_id FROM (
            SELECT placement_id, school_id, -1 - started::int AS weight
            FROM unnest(%(ids)s::bigint[], %(started)s::boolean[]) was (id, started)
            JOIN portal_booking USING (id)
            UNION ALL
            SELECT placement_id, school_id, 1 + started::int FROM ({_DUE}) due
        ) both_sides
        GROUP BY placement_id, school_id HAVING sum(weight) < 0
    ) lost
    JOIN portal_placement placement ON placement.id = lost.placement_id
    JOIN portal_school school ON school.id = lost.school_id
    ORDER BY placement.code, school.code
"""  # noqa: S608


class Takedown(NamedTuple):
    placement_code: str
    school_code: str
    school_name: str


class TakedownNotAgreedError(Exception):
    """The change would take these ads down, and was rolled back."""

    field = None

    def __init__(self, ads: list[Takedown]) -> None:
        super().__init__(f"{len(ads)} ads would come down")
        self.ads = ads

    @property
    def token(self) -> str:
        """Agreeing to this agrees to exactly these ads at these schools."""
        return hashlib.sha256(repr(self.ads).encode()).hexdigest()

    @property
    def message(self) -> str:
        return _("Nothing is saved yet, because this takes ads down. Check them and agree first.")

    @property
    def school_count(self) -> int:
        return len({ad.school_code for ad in self.ads})

    def by_placement(self) -> list[tuple[str, list[str]]]:
        schools = defaultdict(list)
        for ad in self.ads:
            schools[ad.placement_code].append(f"{ad.school_name} ({ad.school_code})")
        return list(schools.items())


@contextmanager
def listing_takedowns() -> Iterator[list[Takedown]]:
    """A transaction under the sales lock. The list is filled in when the block ends."""
    ads: list[Takedown] = []
    today = timezone.localdate()
    with selling(), connection.cursor() as cursor:
        cursor.execute(_BEFORE, {"today": today})
        ids, started = cursor.fetchone()
        yield ads
        cursor.execute(_LOST, {"today": today, "ids": ids, "started": started})
        ads += [Takedown(*row) for row in cursor.fetchall()]


@contextmanager
def taking_down_only(agreed: str | None) -> Iterator[None]:
    """A transaction under the sales lock that commits if it takes down no ads, or those agreed."""
    with selling():
        with listing_takedowns() as ads:
            yield
        question = TakedownNotAgreedError(ads)
        if question.ads and question.token != agreed:
            connection.check_constraints()  # No one is asked to agree to what would be refused.
            raise question
