"""Ends the placements and contracts whose last day has passed."""

from datetime import date
from typing import NamedTuple

from portal.booking import rebooking
from portal.models import Contract, Placement
from portal.models.placements import RUNNING


class Ended(NamedTuple):
    placements: int
    contracts: int


def end_what_has_run_out(*, today: date) -> Ended:
    """Their bookings are withdrawn and their ads taken down. What is owed is still billed."""
    placements = Placement.objects.filter(status__in=RUNNING, ends_on__lt=today)
    contracts = Contract.objects.filter(status=Contract.Status.ACTIVE, ends_on__lt=today)
    with rebooking():
        return Ended(
            placements=placements.update(status=Placement.Status.ENDED),
            contracts=contracts.update(status=Contract.Status.ENDED),
        )
