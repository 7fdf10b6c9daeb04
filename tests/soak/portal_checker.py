"""Judges a soak against the portal, from the receiver's database and what the portal saw.

It imports none of Keiji. A later request would hide what an earlier one left behind, so a placement
is read back after each 200, and a trigger looks at every removal as it commits.
"""

import hashlib
from typing import NamedTuple

# Of a placement and a school.
_KEPT = "SELECT ad FROM receiver_leftoutad WHERE (placement_id, school_id) = ({0}, {1})"
_NAMED = """
    SELECT FROM delivery_finding, receiver_site site WHERE site.id = {1}
    AND (kind, state) = ('left_out', 'open') AND starts_with(key, {0}::text)
    AND "values" -> 'schools' ? site.name
"""
_OLD = "OLD.portal_placement_id", "OLD.school_id"

WITNESS = f"""
    CREATE TABLE soak_loss (placement uuid, school uuid, is_kept boolean, is_named boolean);
    CREATE FUNCTION soak_loss() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO soak_loss SELECT OLD.portal_placement_id, OLD.school_id,
            to_jsonb(OLD) @> ({_KEPT.format(*_OLD)}), EXISTS ({_NAMED.format(*_OLD)});
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER soak_loss AFTER DELETE ON receiver_ad
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION soak_loss()
"""

_STORED = """
    SELECT school_id::text, substring(asset_fetch_url FROM '[0-9a-f]{64}'), duration_sec,
        display_order, caption, link_url, a.id::text, a.name, a.status
    FROM receiver_ad JOIN receiver_placementrecord p ON p.id = portal_placement_id
    JOIN receiver_contractrecord c ON c.id = p.contract_id
    JOIN receiver_advertiserrecord a ON a.id = c.advertiser_id
    WHERE p.id = %s
"""
_MISSING = f"""
    SELECT *, EXISTS ({_KEPT.format("placement", "school")}),
        EXISTS ({_NAMED.format("placement", "school")})
    FROM (
        SELECT placement, school FROM soak_loss
        EXCEPT SELECT portal_placement_id, school_id FROM receiver_ad
    ) missing
"""
_ALARMS = """
    SELECT kind, key, "values"::text, kind = 'left_out' AND NOT EXISTS (
        SELECT FROM receiver_ad JOIN receiver_site site ON site.id = school_id
        WHERE starts_with(key, portal_placement_id::text) AND "values" -> 'schools' ? site.name
    )
    FROM delivery_finding WHERE state = 'open' AND kind <> 'refused'
"""


class Receipt(NamedTuple):
    """A request that got 200, its file, and what `stored` gave straight afterwards."""

    body: dict
    file: bytes
    found: set

    @property
    def placement(self):
        return self.body["ads"][0]["portalPlacementId"]

    def differences(self, found):
        digest, advertiser = hashlib.sha256(self.file).hexdigest(), self.body["advertiser"]
        whose = [advertiser[name] for name in ("portalCompanyId", "companyName", "status")]
        terms = "durationSec", "displayOrder", "caption", "linkUrl"
        sent = {(ad["v2SchoolId"], digest, *map(ad.get, terms), *whose) for ad in self.body["ads"]}
        wrong = [f"{self.placement} sent, not stored: {ad}" for ad in sent - found]
        return wrong + [f"{self.placement} stored, not sent: {ad}" for ad in found - sent]


def stored(receiver, placement):
    return set(receiver.execute(_STORED, [placement]))


def check(receiver, *, receipts, overtakings, sound, hopeless, served):
    """For each claim, how many things were examined and what was wrong.

    `overtakings` are receipts read again once an earlier, slow request had ended. `sound` and
    `hopeless` are the portal's items, and `served` is what screens get, by the file's SHA-256.
    """
    last = {each.placement: each for each in receipts}.values()
    return {
        "Every 200 was stored": _were_stored(receipts),
        "No slow request undid a later one": _were_stored(overtakings),
        "What is stored equals the portal's last request": _were_stored(
            [each._replace(found=stored(receiver, each.placement)) for each in last]
        ),
        "Each file is served whole after its link has expired": _files(last, served),
        "No 4xx for what could succeed": _statuses(sound, never=4),
        "No 200 for what can never succeed": _statuses(hopeless, never=2),
        "Each removal by absence was kept and named as it committed": _losses(
            receiver.execute("SELECT * FROM soak_loss").fetchall()
        ),
        "Each school still left out is kept, and named in a finding": _losses(
            receiver.execute(_MISSING).fetchall()
        ),
        "No finding outlived its cause": _alarms(receiver),
        "Nothing is stuck": _stuck([*sound, *hopeless]),
    }


def _were_stored(receipts):
    return len(receipts), [text for each in receipts for text in each.differences(each.found)[:1]]


def _files(receipts, served):
    files = {hashlib.sha256(each.file).hexdigest(): each.file for each in receipts}
    return len(files), [digest for digest, file in files.items() if served.get(digest) != file]


def _statuses(items, *, never):
    statuses = [(status, item) for item in items for status in item.statuses if status]
    return len(statuses), [
        f"{status} for {item.placements[0].id}: {item.response and item.response.text}"
        for status, item in statuses
        if status // 100 == never
    ]


def _losses(rows):
    return len(rows), [
        f"placement {placement} at school {school} is not {'named' if is_kept else 'kept'}"
        for placement, school, is_kept, is_named in rows
        if not (is_kept and is_named)
    ]


def _alarms(receiver):
    rows = receiver.execute(_ALARMS).fetchall()
    return len(rows), [" ".join(words) for *words, is_true in rows if not is_true]


def _stuck(items):
    waiting = (item for item in items if item.state in {"pending", "failed"})
    return len(items), [f"{item.placements[0].id} after {item.statuses}" for item in waiting]
