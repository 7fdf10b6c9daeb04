"""Judges one placement: its sales records against the outbox and the receiver's rows.

No query is made here, since every placement of every run passes through.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from delivery.protocol import JAPAN, LedgerRow
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.ours import Booked
from portal.media.storage import asset_url


class Difference(NamedTuple):
    """`about` is the id of a placement, a contract or an advertiser. Each is reported once."""

    kind: str
    about: UUID
    facts: dict[str, Any]


def differences(booked: Booked, rows: Sequence[LedgerRow] | None) -> Iterator[Difference]:
    """With no ledger to give rows, only our own two sides are judged."""
    if booked.waiting:
        yield Difference(kinds.NOT_CONNECTED, booked.id, {"schools": booked.waiting})
    if booked.in_flight:
        if booked.item_overdue:
            yield Difference(kinds.NEVER_CONFIRMED, booked.id, {"why": "overdue"})
        return
    if extra := extra_rows(booked, rows or ()):
        facts = {"schools": [row.ad.v2_school_id for row in extra], "ads": distinct_ads(extra)}
        yield Difference(kinds.EXTRA, booked.id, facts)
    if not booked.confirmed:
        # That the receiver's rows are out of date follows from this, and is no second finding.
        yield _undelivered(booked)
    elif rows is not None:
        yield from _against_what_was_confirmed(booked, rows)


def extra_rows(booked: Booked, rows: Sequence[LedgerRow]) -> list[LedgerRow]:
    """An ad whose takedown has yet to be delivered is late, not extra."""
    accounted_for = {*booked.schools, *(() if booked.confirmed else booked.former_schools)}
    return [row for row in rows if row.ad.v2_school_id not in accounted_for]


def distinct_ads(rows: Sequence[LedgerRow]) -> list[dict[str, Any]]:
    """All that a screen shows of each, so that accepting one ad accepts no other."""
    unseen = {"portal_placement_id", "v2_school_id", "scope", "display_order"}
    ads = (row.ad.model_dump(mode="json", exclude=unseen) for row in rows)
    return list({repr(ad): ad for ad in ads}.values())


def _undelivered(booked: Booked) -> Difference:
    if booked.item_state == "dead":
        facts = {"reason": booked.item_reason, "detail": booked.item_detail}
        return Difference(kinds.DEAD_ITEM, booked.id, facts)
    why = "discarded" if booked.item_state == "discarded" else "not_queued"
    return Difference(kinds.NEVER_CONFIRMED, booked.id, {"why": why})


def _against_what_was_confirmed(booked: Booked, rows: Sequence[LedgerRow]) -> Iterator[Difference]:
    held = {row.ad.v2_school_id: row for row in rows}
    if missing := sorted(school for school in booked.schools if school not in held):
        yield Difference(kinds.MISSING, booked.id, {"schools": missing})
    shown = [held[school] for school in sorted(booked.schools) if school in held]
    fields = _unlike_fields(booked, shown) if shown else []
    if not fields and len(shown) == len(booked.schools) == len(rows):
        fields = _unlike_confirmation(booked)
    if fields:
        yield Difference(kinds.DIFFERENT, booked.id, {"fields": fields})
    yield from _shared_records(booked, shown)


def _unlike_fields(booked: Booked, rows: Sequence[LedgerRow]) -> list[dict[str, Any]]:
    expected = _expected(booked)
    schools = defaultdict(list)
    for row in rows:
        if (stored := _stored(row)) != expected:
            for name, value in stored.items():
                if value != expected[name]:
                    schools[name, value].append(row.ad.v2_school_id)
    return [_field(name, expected[name], value, ids) for (name, value), ids in schools.items()]


def _unlike_confirmation(booked: Booked) -> list[dict[str, Any]]:
    """The receiver is right, but our record of it is not: the two totals would not agree."""
    held = (len(booked.schools), len(booked.schools) * booked.seconds if booked.schools else 0)
    recorded = (booked.confirmed_ads, booked.confirmed_seconds)
    return [] if held == recorded else [_field(kinds.CONFIRMED_FIELD, recorded, held)]


def _shared_records(booked: Booked, rows: Sequence[LedgerRow]) -> Iterator[Difference]:
    owners = (booked.contract_id, booked.advertiser_id)
    for row in rows:
        if (row.portal_contract_id, row.portal_company_id) != owners:
            continue
        if row.advertiser_status != booked.advertiser_status:
            field = _field("advertiserStatus", booked.advertiser_status, row.advertiser_status)
            yield Difference(kinds.DIFFERENT, row.portal_company_id, {"fields": [field]})
        if row.contract_school_count < booked.contract_schools:
            sizes = {"ours": booked.contract_schools, "theirs": row.contract_school_count}
            yield Difference(kinds.CONTRACT_SCHOOLS, row.portal_contract_id, sizes)
        return


def _expected(booked: Booked) -> dict[str, object]:
    return {
        "revision": booked.confirmed_revision,
        "portalCompanyId": booked.advertiser_id,
        "portalContractId": booked.contract_id,
        "mediaType": booked.media_type,
        "assetFetchUrl": asset_url(booked.file or ""),
        "durationSec": booked.seconds,
        "displayOrder": booked.display_order,
        "startsAt": _midnight(booked.starts_on),
        "endsAt": _midnight(booked.ends_on + timedelta(days=1)) if booked.ends_on else "",
        "title": booked.title,
        "caption": booked.caption,
        "linkUrl": booked.link_url,
    }


def _stored(row: LedgerRow) -> dict[str, object]:
    """Null and the empty text show the same on a screen, and receivers store either."""
    return {
        "revision": row.revision,
        "portalCompanyId": row.portal_company_id,
        "portalContractId": row.portal_contract_id,
        "mediaType": row.ad.media_type,
        "assetFetchUrl": row.ad.asset_fetch_url,
        "durationSec": row.ad.duration_sec,
        "displayOrder": row.ad.display_order,
        "startsAt": row.ad.starts_at,
        "endsAt": row.ad.ends_at or "",
        "title": row.ad.title or "",
        "caption": row.ad.caption or "",
        "linkUrl": row.ad.link_url or "",
    }


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, JAPAN)


def _field(name: str, ours: object, theirs: object, schools: Sequence[UUID] = ()) -> dict[str, Any]:
    return {"field": name, "ours": str(ours), "theirs": str(theirs), "schools": schools}
