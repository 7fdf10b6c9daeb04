"""A contract's price and its end: ended early, or run out."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Count, Q
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.models import Booking, Contract, Placement, School, Swap
from portal.models.placements import RUNNING
from portal.sales.prices import TotalPrice


def total_price(contract: Contract) -> TotalPrice | None:
    if contract.total_yen is None or contract.ends_on is None:
        return None
    until = max(contract.ends_on, contract.priced_through or contract.ends_on)
    return TotalPrice(contract.total_yen, contract.starts_on, until)


def shorten(contract: Contract, *, last_day: date) -> None:
    """A total price keeps its period, or all of it would fall on the days that are left."""
    if (total := total_price(contract)) and last_day < total.ends_on:
        contract.priced_through = total.ends_on
    contract.ends_on = last_day


def free_contract_code(stem: str, *, starts_on: date) -> str:
    usual = f"{stem[:28]}-{starts_on:%Y%m}"
    taken = set(Contract.objects.filter(code__startswith=usual).values_list("code", flat=True))
    codes = itertools.chain([usual], (f"{usual}.{n}" for n in itertools.count(2)))
    return next(code for code in codes if code not in taken)


def free_placement_codes(contract: Contract) -> Iterator[str]:
    stem = f"{contract.code[:34]}-"
    taken = set(Placement.objects.filter(code__startswith=stem).values_list("code", flat=True))
    return (code for n in itertools.count(1) if (code := f"{stem}{n}") not in taken)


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
    # Planned for after the last day, and so cancelled.
    swaps: list[Swap] = field(default_factory=list)

    @property
    def ads(self) -> int:
        return sum(school.n_ads for school in self.schools)

    @property
    def fingerprint(self) -> str:
        """Changes whenever what a person is asked to agree to does."""
        placements = [[each.pk for each in group] for group in (self.shortened, self.cancelled)]
        schools = [(school.pk, school.n_ads) for school in self.schools]
        fees = list(self.contract.fees.values_list("starts_on", "monthly_yen"))
        terms = (self.contract.ends_on, self.contract.total_yen, fees)
        shown = (
            self.last_day,
            self.at_once,
            terms,
            placements,
            schools,
            [each.pk for each in self.swaps],
        )
        return hashlib.sha256(repr(shown).encode()).hexdigest()


def foresee_ending(contract: Contract, *, last_day: date, take_down: bool, today: date) -> Ending:
    """`take_down` removes the ads now, though the contract is billed to `last_day`."""
    _refuse_if_cannot_end(contract, last_day=last_day)
    at_once = take_down or last_day < today
    running = Q(status__in=RUNNING)
    outlasts = Q(ends_on=None) | Q(ends_on__gt=last_day)
    touched = contract.placements.exclude(status=Placement.Status.CANCELLED).filter(
        outlasts | running if at_once else outlasts
    )
    placements = list(touched.with_names())
    swaps = Swap.objects.filter(placement__contract=contract, due_on__gt=last_day)
    ads = Booking.objects.live().exclude(signage_id=None).filter(placement__in=touched.on_air())
    schools = School.objects.filter(bookings__in=ads).annotate(n_ads=Count("bookings"))
    return Ending(
        contract=contract,
        last_day=last_day,
        at_once=at_once,
        shortened=[each for each in placements if each.starts_on <= last_day],
        cancelled=[each for each in placements if each.starts_on > last_day],
        schools=list(schools.order_by("code")),
        swaps=list(swaps.select_related("placement", "creative")),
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
        _end(ending)
    return ending


def _refuse_if_cannot_end(contract: Contract, *, last_day: date) -> None:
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


def _end(ending: Ending) -> None:
    contract, last_day = ending.contract, ending.last_day
    cancelled = Placement.objects.filter(pk__in=[each.pk for each in ending.cancelled])
    shortened = Placement.objects.filter(pk__in=[each.pk for each in ending.shortened])
    cancelled.update(status=Placement.Status.CANCELLED)
    shortened.exclude(ends_on__lte=last_day).update(ends_on=last_day)
    Swap.objects.filter(pk__in=[each.pk for each in ending.swaps]).delete()
    shorten(contract, last_day=last_day)
    if ending.at_once:
        shortened.update(status=Placement.Status.ENDED)
        contract.status = Contract.Status.ENDED
    contract.save(update_fields=["ends_on", "priced_through", "status"])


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
