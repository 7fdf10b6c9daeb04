"""No school is sold more seconds than its rotation has, on any day from today on.

Writes that could need more seconds note what they touched in `RotationCheck`, and the commit checks
all those schools in one query. The sales lock makes that exact. A write that can only free seconds
notes nothing, so a removal is never refused.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import pgtrigger
from django.db import models
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from portal.db.rules import Named, Rule
from portal.formats.dates import day_text

HOLD_DAYS = 14
SCHOOLS_NAMED = 3
PLACEMENTS_NAMED = 10
TODAY = "(statement_timestamp() AT TIME ZONE 'Asia/Tokyo')::date"
_DUE = "keiji.rotation_check_due"

# `claim` is a placement's use of a school, and `stretch` a run of days with the same claims. Both
# stop before `stops_on`, which is 'infinity' for no end. `booked` is fetched apart so that the
# planner cannot walk the index of live bookings, which does not start with the school.
_STRETCHES = """
    WITH booked AS MATERIALIZED (
        SELECT school_id, placement_id, withdrawn_on FROM portal_booking
        WHERE school_id = ANY({schools})
    ), stopping AS MATERIALIZED (
        SELECT id AS school_id, LEAST(closed_on, agreement_ends_on + 1, 'infinity') AS stops_on
        FROM portal_school WHERE id = ANY({schools})
    ), claim AS (
        SELECT school_id, placement_id, contract_id, code, seconds,
               GREATEST(starts_on, {today}) AS starts_on,
               LEAST(ends_on + 1, stops_on) AS stops_on,
               CASE WHEN status = 'held' THEN held_until END AS held_until
        FROM booked JOIN stopping USING (school_id)
        JOIN portal_placement placement ON placement.id = booked.placement_id
        WHERE withdrawn_on IS NULL AND LEAST(ends_on + 1, stops_on) > GREATEST(starts_on, {today})
        AND (status = 'confirmed' OR status = 'held' AND (held_until < {today}) IS NOT TRUE)
    ), stretch AS (
        SELECT school_id, day AS starts_on, lead(day) OVER days AS stops_on,
               (sum(sum(change)) OVER days)::int AS used
        FROM (
            SELECT school_id, starts_on AS day, seconds AS change FROM claim
            UNION ALL SELECT school_id, stops_on, -seconds FROM claim
        ) step
        GROUP BY school_id, day WINDOW days AS (PARTITION BY school_id ORDER BY day)
    )
"""

# For each oversold school, its first unbroken run of oversold days and the claims on those days.
# `own` is the placements that the commit itself books or enlarges.
_SHORTAGES = """
    , school AS (
        SELECT id, code, name, rotation_seconds FROM portal_school WHERE id = ANY({schools})
    ), judged AS (
        SELECT stretch.*, used > rotation_seconds AS oversold,
               count(*) FILTER (WHERE used <= rotation_seconds)
                   OVER (PARTITION BY school_id ORDER BY starts_on) AS run
        FROM stretch JOIN school ON school.id = stretch.school_id
    ), shortage AS (
        SELECT DISTINCT ON (school_id) school_id, min(starts_on) AS starts_on,
               max(stops_on) AS stops_on, max(used) AS used,
               count(*) OVER (PARTITION BY school_id) - 1 AS later_runs
        FROM judged WHERE oversold GROUP BY school_id, run ORDER BY school_id, run
    )
    SELECT school.code, json_build_object(
        'code', school.code, 'name', name, 'limit', rotation_seconds, 'needed', used,
        'first_day', shortage.starts_on, 'last_day', NULLIF(shortage.stops_on, 'infinity') - 1,
        'later_runs', later_runs,
        'claims', json_agg(
            json_build_array(claim.code, seconds, held_until) ORDER BY seconds DESC, claim.code
        ),
        'holders', json_object_agg(claim.code, json_build_array(placement_id, (
            SELECT advertiser.name FROM portal_advertiser advertiser WHERE id = (
                SELECT advertiser_id FROM portal_contract WHERE id = claim.contract_id
            )
        ), placement_id = ANY({own})))
    ) AS facts
    FROM shortage JOIN school ON school.id = shortage.school_id
    JOIN claim ON claim.school_id = shortage.school_id
        AND claim.starts_on < shortage.stops_on AND claim.stops_on > shortage.starts_on
    GROUP BY school.code, name, rotation_seconds, used, shortage.starts_on, shortage.stops_on,
             later_runs
"""


def stretches_sql(*, schools: str, today: str) -> str:
    """A WITH clause. Both arguments are SQL: an array of school ids, and a date."""
    return _STRETCHES.format(schools=schools, today=today)


def shortages_sql(*, schools: str, own: str = "ARRAY[]::uuid[]") -> str:
    return stretches_sql(schools=schools, today=TODAY) + _SHORTAGES.format(schools=schools, own=own)


@dataclass(frozen=True)
class Shortage:
    """An oversold school, as the database reports it. Days are ISO dates."""

    code: str
    name: str
    limit: int
    needed: int
    first_day: str
    last_day: str | None
    later_runs: int
    # The code, the seconds and, for a hold, its last day.
    claims: list[tuple[str, int, str | None]]
    # By code: the placement's id, its advertiser, and whether it is what was refused.
    holders: dict[str, tuple[str, str, bool]] = field(default_factory=dict)

    def __str__(self) -> str:
        sentences = [self.days(), self._in_the_way()]
        if self.later_runs:
            sentences.append(gettext("Some later days would be oversold too."))
        return " ".join(filter(None, sentences))

    def days(self) -> str:
        words = vars(self) | {"first_day": day_text(self.first_day)}
        if self.last_day is None:
            sentence = gettext(
                "%(name)s (%(code)s) would be oversold from %(first_day)s on: "
                "up to %(needed)d seconds are needed, and it has %(limit)d."
            )
            return sentence % words
        sentence = gettext(
            "%(name)s (%(code)s) would be oversold from %(first_day)s to %(last_day)s: "
            "up to %(needed)d seconds are needed, and it has %(limit)d."
        )
        return sentence % (words | {"last_day": day_text(self.last_day)})

    def holder(self, code: str) -> str:
        return f"{self.holders[code][1]} {code}" if code in self.holders else code

    def _in_the_way(self) -> str:
        """What was refused is named only when nothing else is there."""
        own = {code for code, (_pk, _advertiser, is_own) in self.holders.items() if is_own}
        others = [claim for claim in self.claims if claim[0] not in own]
        if len(self.claims) == 1 and not others:
            return ""
        claims = others or self.claims
        named = ", ".join(
            _claim(self.holder(code), seconds, held_until)
            for code, seconds, held_until in claims[:PLACEMENTS_NAMED]
        )
        words = {"placements": named, "more": len(claims) - PLACEMENTS_NAMED}
        if len(claims) > PLACEMENTS_NAMED:
            return gettext("On those days: %(placements)s and %(more)d more.") % words
        return gettext("On those days: %(placements)s.") % words


def _claim(code: str, seconds: int, held_until: str | None) -> str:
    words = {"code": code, "seconds": seconds}
    if held_until is None:
        return gettext("%(code)s (%(seconds)d s)") % words
    held = gettext("%(code)s (%(seconds)d s, held until %(day)s)")
    return held % (words | {"day": day_text(held_until)})


class NeverOversold(Rule):
    """Fires for each note of a commit. The first firing checks them all, and the rest return.

    PL/pgSQL keeps a statement's plan for the life of the connection, and statistics know nothing of
    this transaction's rows. So the queries are planned anew by EXECUTE, and without nested loops:
    whatever the planner believes of the tables' sizes, it then reads each of them once. JIT is off
    since a wrong belief could also spend a second on compiling.
    """

    def __init__(self) -> None:
        super().__init__(
            name="never_oversold",
            message=_(
                "%(subject)s Choose fewer seconds or other days, cancel a hold, or give the "
                "school more seconds for sale."
            ),
            offender=f"""EXECUTE $query$
                SELECT json_build_object(
                    'count', count(*),
                    'first', (array_agg(facts ORDER BY code))[:{SCHOOLS_NAMED}]
                )::text
                FROM ({shortages_sql(schools="$1", own="$2")}) found HAVING count(*) > 0
            $query$ USING touched, own""",  # noqa: S608
            declare=[
                ("touched", "bigint[]"),
                ("own", "uuid[]"),
                ("nestloop", "text"),
                ("jit", "text"),
            ],
            before=f"""
                IF current_setting('{_DUE}') <> 'yes' THEN RETURN NULL; END IF;
                nestloop := current_setting('enable_nestloop');
                jit := current_setting('jit');
                PERFORM set_config('{_DUE}', 'no', true),
                    set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true);
                EXECUTE $query$
                    WITH noted AS (DELETE FROM portal_rotationcheck RETURNING *)
                    SELECT array_agg(school_id), ARRAY(
                        SELECT DISTINCT placement_id FROM noted WHERE placement_id IS NOT NULL
                    ) FROM (
                        SELECT school_id FROM noted WHERE school_id IS NOT NULL
                        UNION
                        SELECT booking.school_id
                        FROM noted JOIN portal_booking booking USING (placement_id)
                        WHERE withdrawn_on IS NULL AND noted.school_id IS NULL
                    ) touched
                $query$ INTO touched, own;
            """,  # noqa: S608
            after="""
                PERFORM set_config('enable_nestloop', nestloop, true), set_config('jit', jit, true);
            """,
            operation=pgtrigger.Insert,
            timing=pgtrigger.Deferred,
        )

    def explain(self, subject: str) -> str:
        if not subject:  # Looked up by name alone, with no error at hand.
            return super().explain(gettext("A school would be oversold."))
        found = json.loads(subject)
        shortages = [Shortage(**facts) for facts in found["first"]]
        sentences = [  # A loop's schools mostly have the same ads, which are named once.
            each.days() if place and each.claims == shortages[place - 1].claims else str(each)
            for place, each in enumerate(shortages)
        ]
        if more := found["count"] - len(sentences):
            others = ngettext(
                "%(count)d more school would be oversold.",
                "%(count)d more schools would be oversold.",
                more,
            )
            sentences.append(others % {"count": more})
        return super().explain(" ".join(sentences))

    def records_named(self, subject: str) -> list[Named]:
        shortages = [Shortage(**facts) for facts in json.loads(subject)["first"]] if subject else []
        return [
            Named(shortage.holder(code), "portal_placement", pk)
            for shortage in shortages
            for code, (pk, _advertiser, _is_own) in shortage.holders.items()
        ]


class RotationCheck(models.Model):
    """A school, or a placement's schools, that this commit must check. None outlives it.

    A row with both only says that the placement has new bookings, for the refusal's words.
    """

    school_id = models.BigIntegerField(null=True)
    placement_id = models.UUIDField(null=True)

    class Meta:
        default_permissions = ()
        triggers = (NeverOversold(),)

    def __str__(self) -> str:
        return str(self.school_id or self.placement_id)


def _note(*, column: str, rows: str, **trigger: Any) -> pgtrigger.Trigger:
    # These read no table and join nothing, so there is no plan to go stale.
    return pgtrigger.Trigger(
        name="note_rotation_check",
        when=pgtrigger.After,
        func=f"""
            PERFORM set_config('{_DUE}', 'yes', true);
            INSERT INTO portal_rotationcheck ({column}) {rows};
            RETURN NULL;
        """,
        **trigger,
    )


def checks_new_bookings() -> pgtrigger.Trigger:
    return _note(
        column="school_id, placement_id",
        rows="""
            SELECT min(school_id), placement_id FROM new_rows WHERE withdrawn_on IS NULL
            GROUP BY GROUPING SETS (school_id, placement_id)
        """,
        level=pgtrigger.Statement,
        operation=pgtrigger.Insert,
        referencing=pgtrigger.Referencing(new="new_rows"),
    )


def checks_smaller_rotation() -> pgtrigger.Trigger:
    """Also a later last day, which makes days count that did not."""
    return _note(
        column="school_id",
        rows="VALUES (NEW.id)",
        operation=pgtrigger.Update,
        condition=pgtrigger.Condition(
            "NEW.rotation_seconds IS NOT NULL AND ("
            " (NEW.rotation_seconds >= OLD.rotation_seconds) IS NOT TRUE"
            " OR LEAST(NEW.closed_on, NEW.agreement_ends_on + 1, 'infinity')"
            " > LEAST(OLD.closed_on, OLD.agreement_ends_on + 1, 'infinity'))"
        ),
    )


def checks_larger_placement() -> pgtrigger.Trigger:
    return _note(
        column="placement_id",
        rows="VALUES (NEW.id)",
        operation=pgtrigger.Update,
        condition=pgtrigger.Condition(
            "NEW.status IN ('held', 'confirmed') AND ("
            " NEW.status <> OLD.status AND OLD.status <> 'confirmed'"
            " OR NEW.seconds > OLD.seconds OR NEW.starts_on < OLD.starts_on"
            " OR COALESCE(NEW.ends_on, 'infinity') > COALESCE(OLD.ends_on, 'infinity')"
            " OR NEW.held_until > OLD.held_until)"
        ),
    )


def every_hold_expires() -> pgtrigger.Trigger:
    """Only a hold has a last day, and no writer can make one without it."""
    return pgtrigger.Trigger(
        name="every_hold_expires",
        when=pgtrigger.Before,
        operation=pgtrigger.Insert | pgtrigger.Update,
        func=f"""
            NEW.held_until := CASE WHEN NEW.status = 'held'
                THEN COALESCE(NEW.held_until, {TODAY} + {HOLD_DAYS}) END;
            NEW.was_released := NEW.was_released AND NEW.status = 'cancelled';
            RETURN NEW;
        """,
    )
