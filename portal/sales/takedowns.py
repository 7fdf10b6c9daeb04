"""Finds out which ads a change takes down by making it, and undoes it unless that was agreed.

Comparing before with after covers every cause, so no form or action has to predict its effects.
"""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.db.locks import selling
from portal.models.consents import may_show_sql
from portal.models.placements import ON_AIR_SQL, Placement

# The placement, the school, and whether the first day has come.
_Due = tuple[uuid.UUID, int, bool]

# For each table of `_DUE` that keeps a history, the placements that rest on its `{changed}` rows.
_PLACEMENTS_OF = {
    "placement": "SELECT unnest({changed})",
    "creative": "SELECT id FROM portal_placement WHERE creative_id = ANY ({changed})",
    "contract": "SELECT id FROM portal_placement WHERE contract_id = ANY ({changed})",
    "advertiser": """
        SELECT id FROM portal_placement WHERE contract_id = ANY (ARRAY(
            SELECT id FROM portal_contract WHERE advertiser_id = ANY ({changed})
        ))
    """,
    "school": "SELECT placement_id FROM portal_booking WHERE school_id = ANY ({changed})",
}
_LATEST_EVENT = "(SELECT COALESCE(max(pgh_id), 0) FROM portal_{table}event)"
_CHANGED = "ARRAY(SELECT pgh_obj_id FROM portal_{table}event WHERE pgh_id > %({table})s)"
_LATEST_EVENTS = "SELECT " + ", ".join(  # noqa: S608
    [
        *(_LATEST_EVENT.format(table=each) for each in _PLACEMENTS_OF),
        "(SELECT COALESCE(max(id), 0) FROM portal_consent)",
    ]
)

# Every placement that may have lost an ad. Bookings keep no history, but are dated when withdrawn,
# and schools' answers are only ever added.
_TOUCHED = [
    *(sql.format(changed=_CHANGED.format(table=table)) for table, sql in _PLACEMENTS_OF.items()),
    "SELECT placement_id FROM portal_booking WHERE withdrawn_on >= %(today)s",
    """
    SELECT id FROM portal_placement
    WHERE creative_id = ANY (ARRAY(SELECT creative_id FROM portal_consent WHERE id > %(consent)s))
    """,
]
_NOTE_TOUCHED = f"""
    SELECT set_config('keiji.touched', ARRAY({" UNION ".join(_TOUCHED)})::text, true) IS NOT NULL
"""

# The touched placements' ads that screens play now, or will from their first day. OFFSET 0 keeps
# each lookup on its index.
_DUE = f"""
    SELECT due.* FROM unnest((SELECT current_setting('keiji.touched')::uuid[])) touched (id)
    CROSS JOIN LATERAL (
        SELECT placement.id, booking.school_id, placement.starts_on <= %(today)s AS started
        FROM portal_placement placement
        JOIN portal_booking booking ON booking.placement_id = placement.id
        JOIN portal_contract contract ON contract.id = placement.contract_id
        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id
        JOIN portal_creative creative ON creative.id = placement.creative_id
        WHERE placement.id = touched.id
        AND booking.withdrawn_on IS NULL AND booking.signage_id IS NOT NULL
        AND {ON_AIR_SQL} AND advertiser.status = 'active'
        AND {may_show_sql(school="booking.school_id", creative="creative.id")}
        AND (placement.ends_on IS NULL OR placement.ends_on >= %(today)s)
        OFFSET 0
    ) due
"""  # noqa: S608

_NAMES = """
    SELECT placement.code, school.code, school.name
    FROM unnest(%s::uuid[], %s::bigint[]) lost (placement_id, school_id)
    JOIN portal_placement placement ON placement.id = lost.placement_id
    JOIN portal_school school ON school.id = lost.school_id
    ORDER BY placement.code, school.code
"""


class Takedown(NamedTuple):
    placement_code: str
    school_code: str
    school_name: str


class TakedownNotAgreedError(Exception):
    """The change would take these ads down, and was rolled back."""

    field = None
    records = ()

    def __init__(self, ads: list[Takedown]) -> None:
        super().__init__(f"{len(ads)} ads would come down")
        self.ads = ads
        # By placement code. Read before the rollback, which may take a new code with it.
        self.advertisers: dict[str, str] = {}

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

    def by_advertiser(self) -> list[tuple[str, str, list[str]]]:
        """The same, each after its advertiser's name. A code alone tells staff little."""
        return [(self.advertisers.get(code, ""), code, its) for code, its in self.by_placement()]


@contextmanager
def listing_takedowns() -> Iterator[list[Takedown]]:
    """A transaction under the sales lock. The list is filled in when the block ends."""
    ads: list[Takedown] = []
    today = timezone.localdate()
    with selling(), connection.cursor() as cursor:
        # A cursor sees the tables as they were when it was declared, but reads nothing until it is
        # fetched. By then we know which placements to ask about.
        before = f"due_{uuid.uuid4().hex}"
        cursor.execute(f"DECLARE {before} NO SCROLL CURSOR FOR {_DUE}", {"today": today})
        cursor.execute(_LATEST_EVENTS)
        latest = dict(zip([*_PLACEMENTS_OF, "consent"], cursor.fetchone(), strict=True))
        yield ads
        cursor.execute(_NOTE_TOUCHED, latest | {"today": today})
        cursor.execute(f"FETCH ALL FROM {before}")
        were_due = cursor.fetchall()
        cursor.execute(f"CLOSE {before}")
        cursor.execute(_DUE, {"today": today})
        if lost := _lost(were_due, cursor.fetchall()):
            cursor.execute(_NAMES, [list(column) for column in zip(*lost, strict=True)])
            ads += [Takedown(*row) for row in cursor.fetchall()]


def _lost(before: list[_Due], after: list[_Due]) -> list[tuple[uuid.UUID, int]]:
    """By pair, not by booking: a school that is connected under a new id keeps its ads."""
    kept = {(placement, school): started for placement, school, started in after}
    return [
        (placement, school)
        for placement, school, started in before
        if (placement, school) not in kept or (started and not kept[placement, school])
    ]


@contextmanager
def taking_down_only(agreed: str | None) -> Iterator[None]:
    """A transaction under the sales lock that commits if it takes down no ads, or those agreed."""
    with selling():
        with listing_takedowns() as ads:
            yield
        question = TakedownNotAgreedError(ads)
        if question.ads and question.token != agreed:
            connection.check_constraints()  # No one is asked to agree to what would be refused.
            named = Placement.objects.filter(code__in={ad.placement_code for ad in ads})
            question.advertisers = dict(named.values_list("code", "contract__advertiser__name"))
            raise question
