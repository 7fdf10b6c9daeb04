"""Decides what the receiver's results for one item prove. Only a match counts as sent."""

from collections.abc import Callable, Sequence

from django.utils.translation import gettext as _

from delivery.outbox import outcomes
from delivery.outbox.causes import NO_RESULT
from delivery.outbox.outcomes import Outcome
from delivery.protocol import ItemResult, Status
from delivery.publishing.payload import Payload

RECEIVER_AHEAD = "receiver_ahead"
UNCLEAR_RESULT = "unclear_result"
WRONG_AD_COUNT = "wrong_ad_count"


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
