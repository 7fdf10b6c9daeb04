"""Ending a contract before its last day, with its placements."""

import hashlib
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, Q
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.models import Booking, Contract, Placement, School, Swap
from portal.models.placements import RUNNING


class CannotEndError(Exception):
    """Nothing was changed. The message says why."""


@dataclass(frozen=True)
class Ending:
    """What ending a contract on a day does to it."""

    contract: Contract
    last_day: date
    at_once: bool
    shortened: list[Placement]
    cancelled: list[Placement]
    # The schools that lose an ad, each with `n_ads`.
    schools: list[Any]

    @property
    def ads(self) -> int:
        return sum(school.n_ads for school in self.schools)

    @property
    def fingerprint(self) -> str:
        """Changes whenever what a person is asked to agree to does."""
        placements = [[each.pk for each in group] for group in (self.shortened, self.cancelled)]
        schools = [(school.pk, school.n_ads) for school in self.schools]
        fees = list(self.contract.fees.values_list("starts_on", "monthly_yen"))
        shown = (self.last_day, self.at_once, self.contract.ends_on, placements, schools, fees)
        return hashlib.sha256(repr(shown).encode()).hexdigest()


def foresee_ending(contract: Contract, *, last_day: date, take_down: bool, today: date) -> Ending:
    """`take_down` removes the ads now, though the contract is billed to `last_day`."""
    _refuse_if_impossible(contract, last_day=last_day)
    at_once = take_down or last_day < today
    running = Q(status__in=RUNNING)
    outlasts = Q(ends_on=None) | Q(ends_on__gt=last_day)
    touched = contract.placements.exclude(status=Placement.Status.CANCELLED).filter(
        outlasts | running if at_once else outlasts
    )
    placements = list(touched.select_related("primary_school", "loop"))
    ads = Booking.objects.live().exclude(signage_id=None).filter(placement__in=touched.on_air())
    schools = School.objects.filter(bookings__in=ads).annotate(n_ads=Count("bookings"))
    return Ending(
        contract=contract,
        last_day=last_day,
        at_once=at_once,
        shortened=[each for each in placements if each.starts_on <= last_day],
        cancelled=[each for each in placements if each.starts_on > last_day],
        schools=list(schools.order_by("code")),
    )


def end_early(
    contract: Contract, *, last_day: date, take_down: bool, today: date, seen: str | None = None
) -> Ending:
    """`seen` is the fingerprint of the ending that was agreed to; any other is refused."""
    with rebooking():
        current = Contract.objects.get(pk=contract.pk)
        ending = foresee_ending(current, last_day=last_day, take_down=take_down, today=today)
        if seen is not None and seen != ending.fingerprint:
            raise CannotEndError(
                _("Nothing was ended: what it would do has changed since you were shown it.")
            )
        _carry_out(ending)
    return ending


def _refuse_if_impossible(contract: Contract, *, last_day: date) -> None:
    if contract.status != Contract.Status.ACTIVE:
        raise CannotEndError(_("Only an active contract can be ended early."))
    if last_day < contract.starts_on:
        raise CannotEndError(
            _(
                "That is before the contract's first day. To call it off altogether, make it a "
                "draft and cancel its placements."
            )
        )
    if contract.ends_on and last_day > contract.ends_on:
        raise CannotEndError(_("That is after the contract's last day. To go on, renew it."))


def _carry_out(ending: Ending) -> None:
    contract, last_day = ending.contract, ending.last_day
    cancelled = Placement.objects.filter(pk__in=[each.pk for each in ending.cancelled])
    shortened = Placement.objects.filter(pk__in=[each.pk for each in ending.shortened])
    cancelled.update(status=Placement.Status.CANCELLED)
    shortened.exclude(ends_on__lte=last_day).update(ends_on=last_day)
    Swap.objects.filter(placement__contract=contract, due_on__gt=last_day).delete()
    contract.ends_on = last_day
    if ending.at_once:
        shortened.update(status=Placement.Status.ENDED)
        contract.status = Contract.Status.ENDED
    contract.save(update_fields=["ends_on", "status"])
