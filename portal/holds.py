"""Clears away holds that no one confirmed. Their seconds were free from midnight already."""

from datetime import date

from portal.booking import rebooking
from portal.models import Placement


def cancel_expired_holds(*, today: date) -> list[str]:
    """Returns the codes of the placements that it cancelled."""
    expired = Placement.objects.filter(status=Placement.Status.HELD, held_until__lt=today)
    with rebooking():
        codes = list(expired.values_list("code", flat=True))
        expired.update(status=Placement.Status.CANCELLED)
    return codes
