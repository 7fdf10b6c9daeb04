"""What the receiver's results for an item prove, and keeping that. Only a match counts as sent.

"Duplicate" says only that the receiver has this revision's number. A restored backup, a miscount
or another sender may have put other ads under it. A pause is ignored without a word if the receiver
has a later version of the advertiser. So both count only once the ledger bears them out.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db import connection
from django.utils.translation import gettext as _
from pydantic_core import to_json

from delivery.models import OutboxItem
from delivery.models.outbox import AttemptResult
from delivery.models.publications import AD
from delivery.outbox import outcomes
from delivery.outbox.causes import NO_RESULT
from delivery.outbox.handlers import Settled
from delivery.outbox.leases import supersede
from delivery.outbox.outcomes import Outcome
from delivery.protocol import Ad, Item, ItemResult, LedgerRow, Status
from delivery.publishing.payload import Payload

ADVERTISER_AHEAD = "advertiser_ahead"
RECEIVER_AHEAD = "receiver_ahead"
UNCLEAR_RESULT = "unclear_result"
WRONG_AD_COUNT = "wrong_ad_count"

_CONFIRM = """
    INSERT INTO delivery_confirmation AS stored
        (placement_id, revision, ads, seconds, schools, paused, starts_on, ends_on, creative_id)
    SELECT * FROM json_to_recordset(%s) given (
        id uuid, revision bigint, ads int, seconds int, schools uuid[], paused bool,
        starts_on date, ends_on date, creative_id bigint
    )
    ON CONFLICT (placement_id) DO UPDATE SET
        revision = EXCLUDED.revision, ads = EXCLUDED.ads, seconds = EXCLUDED.seconds,
        schools = EXCLUDED.schools, paused = EXCLUDED.paused, starts_on = EXCLUDED.starts_on,
        ends_on = EXCLUDED.ends_on, creative_id = EXCLUDED.creative_id, confirmed_at = now()
    WHERE EXCLUDED.revision >= stored.revision
"""
# A row that is locked is being confirmed anew, which is later evidence.
_NOTE_LEDGER = """
    WITH seen AS (
        SELECT given.* FROM delivery_confirmation stored
        JOIN json_to_recordset(%s) given (id uuid, revision bigint, schools uuid[], paused bool)
            ON (given.id, given.revision) = (stored.placement_id, stored.revision)
        FOR NO KEY UPDATE OF stored SKIP LOCKED
    )
    UPDATE delivery_confirmation SET schools = seen.schools, paused = seen.paused
    FROM seen WHERE placement_id = seen.id
"""
_CONFIRMED_REVISION = "SELECT revision FROM delivery_confirmation WHERE placement_id = key::uuid"


@dataclass(frozen=True, kw_only=True)
class Confirmed(Outcome):
    """The receiver holds this payload."""

    payload: Payload
    was_duplicate: bool = False


def judge(
    payload: Payload, results: Sequence[ItemResult], *, highest_issued: Callable[[], int]
) -> Outcome:
    if not results:
        detail = _("The answer had no result for this item.")
        return outcomes.retry(NO_RESULT, detail, request=payload.body)
    result = results[0]
    if any(_gist(other) != _gist(result) for other in results[1:]):
        return _unclear(payload, _("The answer had results for this item that disagree."))
    if result.status == Status.REJECTED:
        # Without a clear "no", trying again is the side that loses nothing.
        end = outcomes.dead if result.retryable is False else outcomes.retry
        return end(result.reason or Status.REJECTED, result.detail or "", request=payload.body)
    if result.status == Status.ACCEPTED:
        return _accepted(payload, result)
    if result.status == Status.DUPLICATE:
        return _duplicate(payload, held=result.revision or 0, highest_issued=highest_issued)
    detail = _("The result had the unknown status “%(status)s”.") % {"status": result.status}
    return _unclear(payload, f"{detail} {result.detail or ''}".strip())


def _accepted(payload: Payload, result: ItemResult) -> Outcome:
    if (result.revision, result.ads) == (payload.revision, payload.ads):
        return confirmed(payload)
    detail = _(
        "We sent revision %(revision)s with %(ads)s ads, but the receiver says that it stored "
        "revision %(their_revision)s with %(their_ads)s."
    ) % {
        "revision": payload.revision,
        "ads": payload.ads,
        "their_revision": result.revision,
        "their_ads": result.ads,
    }
    if result.revision == payload.revision and result.ads is not None:
        return outcomes.retry(WRONG_AD_COUNT, detail, request=payload.body)
    return _unclear(payload, detail)


def _duplicate(payload: Payload, *, held: int, highest_issued: Callable[[], int]) -> Outcome:
    revisions = {"theirs": held, "ours": payload.revision}
    if held < payload.revision:
        detail = _("The receiver calls revision %(ours)s a duplicate, but does not hold it.")
        return _unclear(payload, detail % revisions)
    # Asked afresh: another worker may have sent a later edit since this payload was built.
    if held > payload.revision and held > highest_issued():
        detail = _("The receiver holds revision %(theirs)s, and our latest is %(ours)s.")
        facts = {"receiver_revision": held}
        return outcomes.dead(RECEIVER_AHEAD, detail % revisions, request=payload.body, facts=facts)
    detail = _("The receiver already held revision %(theirs)s.") % revisions
    if held > payload.revision:  # That revision's own item finds out what it holds.
        return outcomes.sent(detail=detail, request=payload.body)
    return replace(confirmed(payload, detail=detail), was_duplicate=True)


def confirmed(payload: Payload, *, detail: str = "", request: str = "") -> Confirmed:
    return Confirmed(
        result=AttemptResult.SENT,
        detail=detail,
        request=request or payload.body,
        facts={"revision": payload.revision, "ads": payload.ads, "seconds": payload.seconds},
        payload=payload,
    )


def _unclear(payload: Payload, detail: str) -> Outcome:
    return outcomes.retry(UNCLEAR_RESULT, detail, request=payload.body)


def _gist(result: ItemResult) -> dict[str, object]:
    return result.model_dump(exclude={"detail"})


def once_miscounted(placement_ids: Collection[str]) -> set[str]:
    """Read from the attempts, because an item's own reason is replaced by any later failure."""
    if not placement_ids:
        return set()
    items = OutboxItem.objects.filter(
        kind=AD, key__in=placement_ids, attempts__reason=WRONG_AD_COUNT
    )
    return set(items.values_list("key", flat=True))


def other_ads(payload: Payload, rows: Sequence[LedgerRow]) -> Outcome | None:
    """None if the ledger holds the very ads that were sent."""
    item = Item.model_validate_json(payload.body)
    if {_content(ad) for ad in item.ads} == {_content(row.ad) for row in rows}:
        return None
    if len(rows) != payload.ads and once_miscounted([str(item.placement_id)]):
        reason = WRONG_AD_COUNT
        detail = _("We sent %(ads)s ads, but the receiver's ledger has %(their_ads)s.")
    else:
        reason = RECEIVER_AHEAD
        detail = _("The receiver already has a revision %(revision)s, with other ads than ours.")
    return outcomes.dead(
        reason,
        detail % {"ads": payload.ads, "their_ads": len(rows), "revision": payload.revision},
        request=payload.body,
        facts={"receiver_revision": payload.revision},
    )


def _content(ad: Ad) -> tuple[object, ...]:
    """Null and the empty text show the same on a screen, and receivers store either."""
    return tuple(getattr(ad, name) or None for name in Ad.model_fields)


def ignored_pause(payload: Payload, rows: Sequence[LedgerRow]) -> Outcome | None:
    playing = [row for row in rows if row.advertiser_status == "active"]
    if not (payload.paused and playing):
        return None
    detail = _("We paused the advertiser, but the receiver keeps it active.")
    facts = {
        "receiver_revision": payload.revision,
        "advertiser_version": playing[0].advertiser_version,
    }
    return outcomes.dead(ADVERTISER_AHEAD, detail, request=payload.body, facts=facts)


def confirm(settled: Sequence[Settled]) -> None:
    """Keep what the receiver has confirmed, and close the items which that makes needless.

    What gets confirmed is the revision that was sent, which may be later than the item's.
    """
    held = [
        {
            "id": item.key,
            "schools": outcome.payload.shown,
            "paused": outcome.payload.paused,
            "starts_on": outcome.payload.starts_on,
            "ends_on": outcome.payload.ends_on,
            "creative_id": outcome.payload.creative_id,
            **(outcome.facts or {}),
        }
        for item, outcome in settled
        if isinstance(outcome, Confirmed)
    ]
    keys = {item.key for item, _outcome in settled}
    with connection.cursor() as cursor:
        cursor.execute(_CONFIRM, [to_json(held).decode()])
    supersede(kind=AD, keys=keys, up_to=_CONFIRMED_REVISION)


def note_ledger(held: Sequence[Mapping[str, object]]) -> None:
    """Keep what a reconciliation saw of confirmed revisions, so that no badge says otherwise."""
    if held:
        with connection.cursor() as cursor:
            cursor.execute(_NOTE_LEDGER, [to_json(held).decode()])
