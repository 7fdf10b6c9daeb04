"""Judges a soak against the platform, from the office's database and the requests that arrived.

It imports none of Keiji. The end state would hide a wrong request that a later one mended, so each
edit notes where it wants each placement to play, and every request is held to those notes.
"""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import inf

from tests.soak.checker import WANTED

# How long before it arrives a request may have been read: its deadline, and a machine's stall.
FRESH_SECONDS = 4

_TODAY = "timezone('Asia/Tokyo', now())::date"
_TO_PLAY = f"""
    SELECT placement, school FROM ({WANTED}) wanted JOIN portal_placement p ON p.id = placement
    JOIN portal_contract c ON c.id = p.contract_id
    JOIN portal_advertiser a ON a.id = c.advertiser_id
    WHERE a.status <> 'paused' AND {_TODAY} BETWEEN p.starts_on AND p.ends_on
"""

WITNESS = """
    CREATE TABLE soak_progress AS SELECT 0 AS edits, 0 AS changes;
    CREATE TABLE soak_edit (at float8);
    CREATE TABLE soak_wish (placement uuid, schools text[], at float8);
    CREATE INDEX ON soak_wish (placement, at)
"""
NOTE_WISHES = f"""
    WITH edit AS (INSERT INTO soak_edit SELECT extract(epoch FROM clock_timestamp()) RETURNING at)
    INSERT INTO soak_wish SELECT p.id, coalesce(schools, '{{}}'), edit.at
    FROM edit, portal_placement p LEFT JOIN (
        SELECT placement, array_agg(school::text ORDER BY school) AS schools
        FROM ({_TO_PLAY}) w GROUP BY 1
    ) wanted ON placement = p.id
    WHERE coalesce(schools, '{{}}') IS DISTINCT FROM (
        SELECT schools FROM soak_wish WHERE placement = p.id ORDER BY at DESC LIMIT 1
    )
"""

_SOLD = f"""
    SELECT placement::text, school::text, substring(k.file FROM '[0-9a-f]{{64}}'),
        nullif(k.caption, ''), p.seconds, nullif(k.link_url, ''), p.display_order,
        c.advertiser_id::text
    FROM ({_TO_PLAY}) wanted JOIN portal_placement p ON p.id = placement
    JOIN portal_creative k ON k.id = p.creative_id JOIN portal_contract c ON c.id = p.contract_id
"""
_SENT = """
    SELECT item.key, item.revision, attempt.request::json,
        extract(epoch FROM item.created_at)::float8, extract(epoch FROM item.finished_at)::float8
    FROM delivery_outboxitem item
    LEFT JOIN delivery_attempt attempt ON attempt.item_id = item.id AND attempt.result = 'sent'
    WHERE item.kind = 'ad' AND item.state = 'sent' ORDER BY item.finished_at
"""
_MIDNIGHTS = f"""
    SELECT id, day, EXISTS (
        SELECT FROM delivery_outboxitem
        WHERE (kind, key, state) = ('ad_midnight', p.id::text, 'pending')
        AND due_at = timezone('Asia/Tokyo', day::timestamp)
    )
    FROM portal_placement p,
        LATERAL (SELECT CASE WHEN starts_on > {_TODAY} THEN starts_on ELSE ends_on + 1 END) _ (day)
    WHERE day > {_TODAY} AND id IN (SELECT placement FROM ({WANTED}) wanted)
"""
_UNFINISHED = """
    SELECT concat_ws(' ', kind, key, state, reason, detail) FROM delivery_outboxitem
    WHERE state NOT IN ('sent', 'superseded')
    AND NOT (kind IN ('ad_midnight', 'ad_follow_up') AND state = 'pending' AND due_at > now())
    UNION ALL SELECT name || ' is paused' FROM delivery_destination WHERE paused_at IS NOT NULL
    UNION ALL SELECT placement_id || ' is not confirmed'
    FROM delivery_publication p LEFT JOIN delivery_confirmation c USING (placement_id)
    WHERE p.revision IS DISTINCT FROM c.revision
"""


@dataclass
class Seen:
    """A request, as the platform saw it."""

    body: dict
    arrived_at: float
    # When it was answered, if its sender was still waiting then.
    awaited_until: float | None = None
    stored_at: float | None = None
    # When nothing more could come of it.
    ended_at: float | None = None
    # What the platform itself made of it, before any fault spoiled the answer.
    status: int | None = None
    receipt: object = None
    is_confirmed: bool = False
    is_held: bool = False

    def __str__(self):
        kind = "takedown" if self.is_takedown else "request"
        return f"{kind} for {self.placement} at {self.arrived_at:.3f}, to {sorted(self.schools)}"

    @property
    def placement(self):
        return self.body["ads"][0]["portalPlacementId"]

    @property
    def schools(self):
        return {ad["v2SchoolId"] for ad in self.body["ads"]}

    @property
    def is_takedown(self):
        return self.body["advertiser"]["status"] == "paused"


def check(office, *, requests, playing, stuck):
    """For each claim, how many things were examined and what was wrong.

    `playing` is the platform's ads, by school and then by placement, and `stuck` is what
    `unfinished` gave at that moment.
    """
    wishes, series = Wishes(office), _by_placement(requests)
    sent = office.execute(_SENT).fetchall()
    return {
        "What plays equals what is sold and within its period": _same_ads(office, playing),
        "No request left out a school that no one removed": _whole_sets(series, wishes),
        "No ad was taken down without cause": _takedowns(series, wishes, sent),
        "No request overlapped one that was still awaited": _overlaps(series),
        "Each request that was stored late was followed by another": _followed(requests),
        "The platform refused no request as wrong": _refusals(requests),
        "What is marked sent had arrived": _sent_had_arrived(sent, series),
        "Each ad has a timer for its next start or end": _midnights(office),
        "Nothing is stuck": _stuck(office, stuck),
    }


def late(requests):
    """Those that were stored after one that had arrived later."""
    found = []
    for series in _by_placement(requests).values():
        earliest = inf
        for each in reversed([each for each in series if each.stored_at]):
            if each.stored_at > earliest:
                found.append(each)
            earliest = min(earliest, each.stored_at)
    return found


def unfollowed(requests):
    last = {each.placement: each.stored_at for each in requests if each.is_confirmed}
    return [each for each in late(requests) if last.get(each.placement, 0) < each.stored_at]


def unfinished(office):
    return [text for (text,) in office.execute(_UNFINISHED)]


class Wishes:
    def __init__(self, office):
        edits = [at for (at,) in office.execute("SELECT at FROM soak_edit ORDER BY at")] + [inf]
        noted = defaultdict(list)
        for placement, schools, at in office.execute("SELECT * FROM soak_wish ORDER BY at"):
            noted[str(placement)].append((set(schools), at))
        # A note is made before its commit, which is known to be over only when the next edit notes.
        self.spans = {
            placement: [
                (schools, since, edits[bisect_right(edits, until, hi=len(edits) - 1)])
                for (schools, since), (_next, until) in pairwise([*wishes, (None, inf)])
            ]
            for placement, wishes in noted.items()
        }

    def behind(self, request):
        """Each set of schools that was wanted at some moment at which it may have been read."""
        earliest, latest = request.arrived_at - FRESH_SECONDS, request.arrived_at
        spans = self.spans[request.placement]
        return [schools for schools, since, until in spans if since <= latest and until >= earliest]


def _by_placement(requests):
    series = defaultdict(list)
    for request in sorted(requests, key=lambda each: each.arrived_at):
        series[request.placement].append(request)
    return series


def _same_ads(office, playing):
    sold = set(office.execute(_SOLD))
    shown = {
        (placement, school, hashlib.sha256(ad.file).hexdigest(), *_terms(ad))
        for school, ads in playing.items()
        for placement, ad in ads.items()
    }
    wrong = [f"sold, not playing: {ad}" for ad in sold - shown]
    return len(sold), wrong + [f"playing, not sold: {ad}" for ad in shown - sold]


def _terms(ad):
    return ad.caption, ad.seconds, ad.link, ad.sent["displayOrder"], ad.company_id


def _whole_sets(series, wishes):
    sent = [each for requests in series.values() for each in requests if not each.is_takedown]
    return len(sent), [str(each) for each in sent if each.schools not in wishes.behind(each)]


def _takedowns(series, wishes, sent):
    """Besides what is to play nowhere, an ad comes down when the removal of one school fails."""
    count, wrong = 0, []
    for requests in series.values():
        for before, each in pairwise([None, *requests]):
            count += each.is_takedown
            if each.is_takedown and set() not in wishes.behind(each):
                failed = before and not before.is_takedown and not before.is_confirmed
                if not (failed and (each.schools | _last_recorded(sent, each)) - before.schools):
                    wrong.append(str(each))
    return count, wrong


def _last_recorded(sent, request):
    """The schools at which the office last knew the placement to be, when it sent this."""
    for placement, _revision, body, _created_at, finished_at in reversed(sent):
        if placement == request.placement and finished_at < request.arrived_at:
            return {ad["v2SchoolId"] for ad in body["ads"]}
    return set()


def _overlaps(series):
    wrong = []
    for requests in series.values():
        awaited_until = 0
        for each in requests:
            if each.arrived_at < awaited_until:
                wrong.append(str(each))
            awaited_until = max(awaited_until, each.awaited_until or 0)
    return sum(map(len, series.values())), wrong


def _followed(requests):
    return len(late(requests)), list(map(str, unfollowed(requests)))


def _refusals(requests):
    judged = [each for each in requests if each.status]
    return len(judged), [f"{each.status}: {each}" for each in judged if 400 <= each.status < 500]


def _sent_had_arrived(sent, series):
    wrong = [
        f"placement {placement}, revision {revision}"
        for placement, revision, body, created_at, finished_at in sent
        if not any(
            created_at <= each.arrived_at and (each.stored_at or inf) <= finished_at
            for each in series[placement]
            if each.body == body
        )
    ]
    return len(sent), wrong


def _midnights(office):
    rows = office.execute(_MIDNIGHTS).fetchall()
    return len(rows), [f"placement {pk} has none for {day}" for pk, day, has in rows if not has]


def _stuck(office, stuck):
    (items,) = office.execute("SELECT count(*) FROM delivery_outboxitem").fetchone()
    return items, stuck
