"""What the receiver's results for an item prove, and keeping that. Only a match counts as sent.

A receiver that stored the wrong number of ads calls the next try a duplicate. That answer proves
nothing about the ads, so its ledger is asked before the item counts as sent.
"""

from collections.abc import Callable, Collection, Sequence
from uuid import UUID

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
from delivery.protocol import ItemResult, Status
from delivery.publishing.payload import Payload
from delivery.publishing.transport import Transport

RECEIVER_AHEAD = "receiver_ahead"
UNCLEAR_RESULT = "unclear_result"
WRONG_AD_COUNT = "wrong_ad_count"


_CONFIRM = """
    INSERT INTO delivery_confirmation AS stored (placement_id, revision, ads, seconds)
    SELECT * FROM json_to_recordset(%s) given (id uuid, revision bigint, ads int, seconds int)
    ON CONFLICT (placement_id) DO UPDATE SET
        revision = GREATEST(stored.revision, EXCLUDED.revision),
        ads = EXCLUDED.ads, seconds = EXCLUDED.seconds, confirmed_at = now()
    WHERE EXCLUDED.revision >= stored.revision
"""


_CONFIRMED_REVISION = "SELECT revision FROM delivery_confirmation WHERE placement_id = key::uuid"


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
        return _confirmed(payload)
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
    return _confirmed(
        payload, detail=_("The receiver already held revision %(theirs)s.") % revisions
    )


def _confirmed(payload: Payload, *, detail: str = "") -> Outcome:
    facts = {"revision": payload.revision, "ads": payload.ads, "seconds": payload.seconds}
    return outcomes.sent(detail=detail, request=payload.body, facts=facts)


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


def miscount(placement_id: str, *, payload: Payload, transport: Transport) -> Outcome | None:
    """None if the ledger holds as many ads as were sent."""
    total = transport.read_ledger(limit=1, placement_ids=[UUID(placement_id)]).total
    if total is None:
        detail = _("The receiver's ledger did not say how many ads it holds.")
        return outcomes.retry(WRONG_AD_COUNT, detail, request=payload.body)
    if total.count == payload.ads:
        return None
    detail = _("We sent %(ads)s ads, but the receiver's ledger has %(their_ads)s.")
    return outcomes.dead(
        WRONG_AD_COUNT,
        detail % {"ads": payload.ads, "their_ads": total.count},
        request=payload.body,
        facts={"receiver_revision": payload.revision},
    )


def confirm(settled: Sequence[Settled]) -> None:
    """Keep what the receiver has confirmed, and close the items which that makes needless.

    What gets confirmed is the revision that was sent, which may be later than the item's.
    """
    confirmed = [
        {"id": item.key} | outcome.facts
        for item, outcome in settled
        if outcome.result is AttemptResult.SENT and outcome.facts
    ]
    keys = {item.key for item, _outcome in settled}
    with connection.cursor() as cursor:
        cursor.execute(_CONFIRM, [to_json(confirmed).decode()])
    supersede(kind=AD, keys=keys, up_to=_CONFIRMED_REVISION)
