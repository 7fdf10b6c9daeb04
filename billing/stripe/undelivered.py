"""Whether Stripe's events reach us, going by Stripe's own list of those that did not.

Our count of bad signatures would not do: anyone can post one, and an event that is sent to the
wrong address leaves no trace here at all.
"""

from datetime import date, timedelta

from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.models import StripeEvent
from billing.stripe import mode, sdk
from billing.stripe.events import CLOSING, PAYING, REFUNDING
from delivery.outbox.outcomes import RequestFailedError
from portal.console.display import name_some
from portal.troubles import clear_trouble, note_trouble, troubles

UNDELIVERED = "undelivered_stripe_events"
# Stripe also lists an event whose first try is still under way.
TIME_TO_ARRIVE = timedelta(minutes=5)
STRIPE_LISTS_FOR = timedelta(days=30)
_UNCHECKED = "unchecked"
_TYPES = (*PAYING, *CLOSING, *REFUNDING, "charge.dispute.created", "charge.dispute.closed")


def note_undelivered_events(*, today: date) -> None:
    if not mode.card_is_on():
        troubles(UNDELIVERED).delete()
        return
    now = timezone.now()
    # What failed before an event got through shows nothing about the webhook as it is now.
    last_heard = StripeEvent.objects.aggregate(at=Max("received_at"))["at"]
    since = max(filter(None, [last_heard, now - STRIPE_LISTS_FOR]))
    try:
        listed = sdk.undelivered_events(since=since, types=_TYPES)
    except RequestFailedError as failure:
        if not (failure.permanent or failure.reason == "http_403"):
            raise
        cannot = _("This cannot be checked until the key may read events. %(detail)s")
        note_trouble(UNDELIVERED, cannot % {"detail": failure.detail}, key=_UNCHECKED)
        return
    clear_trouble(UNDELIVERED, key=_UNCHECKED)
    # The account's other endpoints may be the ones that fail.
    late = {event.id for event in listed if event.created <= now - TIME_TO_ARRIVE}
    late -= set(StripeEvent.objects.filter(stripe_id__in=late).values_list("stripe_id", flat=True))
    if late:
        note_trouble(UNDELIVERED, _("Not delivered: %(ids)s") % {"ids": name_some(sorted(late))})
    else:
        clear_trouble(UNDELIVERED)
