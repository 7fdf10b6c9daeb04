"""A receiver that stored the wrong number of ads calls the next try a duplicate.

That answer proves nothing about the ads, so its ledger is asked before the item counts as sent.
"""

from collections.abc import Collection
from uuid import UUID

from django.utils.translation import gettext as _

from delivery.models import OutboxItem
from delivery.models.publications import AD
from delivery.outbox import outcomes
from delivery.outbox.outcomes import Outcome
from delivery.publishing.payload import Payload
from delivery.publishing.results import WRONG_AD_COUNT
from delivery.publishing.transport import Transport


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
