"""How a contract goes on or stops: renewed, ended early, or run out."""

import calendar
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, F, Q, QuerySet
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.models import Booking, Contract, Creative, Placement, School, Swap, User, Veto
from portal.models.placements import RUNNING
from portal.sales.prices import TotalPrice

_DAY = timedelta(days=1)


class CannotRenewError(Exception):
    """Nothing was made. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Terms:
    code: str
    starts_on: date
    ends_on: date | None
    monthly_yen: int
    # Until then the renewal is a draft, and its placements are holds.
    agreed: bool
    # In place of the monthly fee.
    total_yen: int | None = None


def obstacle_to_renewing(contract: Contract) -> str:
    if renewal := Contract.objects.filter(renews=contract).first():
        return _("It has already been renewed, as contract %(code)s.") % {"code": renewal.code}
    if contract.status == Contract.Status.DRAFT:
        return _("A draft cannot be renewed. Change its period instead.")
    if contract.ends_on is None:
        return _("It has no last day, so there is nothing to renew.")
    return ""


def usual_terms(contract: Contract) -> Terms:
    """As long again from the day after, at the fee of the last day."""
    assert contract.ends_on is not None
    starts_on = contract.ends_on + _DAY
    fee = contract.fees.filter(starts_on__lte=contract.ends_on).order_by("starts_on").last()
    stem = contract.code.removesuffix(f"-{contract.starts_on:%Y%m}")
    return Terms(
        code=f"{stem[:30]}-{starts_on:%Y%m}",
        starts_on=starts_on,
        ends_on=_as_long_again(contract.starts_on, starts_on) - _DAY,
        monthly_yen=fee.monthly_yen if fee else 0,
        agreed=False,
        total_yen=_total_to_the_end(contract),
    )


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


def _total_to_the_end(contract: Contract) -> int | None:
    total = total_price(contract)
    return total.before(contract.ends_on + _DAY) if total and contract.ends_on else None


def renewable_placements(contract: Contract) -> QuerySet[Placement]:
    return contract.placements.exclude(status=Placement.Status.CANCELLED)


def placements_to_the_end(contract: Contract) -> QuerySet[Placement]:
    return renewable_placements(contract).filter(ends_on=F("contract__ends_on"))


def free_placement_codes(contract: Contract) -> Iterator[str]:
    stem = f"{contract.code[:34]}-"
    taken = set(Placement.objects.filter(code__startswith=stem).values_list("code", flat=True))
    return (code for n in itertools.count(1) if (code := f"{stem}{n}") not in taken)


def renew(
    contract: Contract, *, terms: Terms, placements: Iterable[Placement], by: User | None
) -> Contract:
    """Make a contract for the next period, with copies of these placements.

    All or nothing: a placement that would oversell a school refuses the whole renewal.
    """
    with rebooking():
        old = Contract.objects.get(pk=contract.pk)
        if obstacle := obstacle_to_renewing(old):
            raise CannotRenewError(obstacle)
        if old.ends_on and terms.starts_on <= old.ends_on:
            raise CannotRenewError(
                _("A renewal starts after the contract's last day, or both would be billed.")
            )
        new = _next_contract(old, terms=terms, by=by)
        chosen = renewable_placements(old).filter(pk__in=[each.pk for each in placements])
        originals = chosen.select_related("creative").prefetch_related("swaps__creative", "vetoes")
        for original, code in zip(originals, free_placement_codes(new), strict=False):
            _copy_placement(original, code=code, contract=new, by=by)
    return new


def _as_long_again(first: date, following: date) -> date:
    """The day after the next period. A period of whole months is counted in months."""
    if first.day != following.day:
        return following + (following - first)
    months = (following.year - first.year) * 12 + following.month - first.month
    year, month = divmod(following.year * 12 + following.month - 1 + months, 12)
    return date(year, month + 1, min(following.day, calendar.monthrange(year, month + 1)[1]))


def _next_contract(old: Contract, *, terms: Terms, by: User | None) -> Contract:
    new = Contract.objects.create(
        code=terms.code,
        advertiser_id=old.advertiser_id,
        status=Contract.Status.ACTIVE if terms.agreed else Contract.Status.DRAFT,
        starts_on=terms.starts_on,
        ends_on=terms.ends_on,
        billing_cycle=old.billing_cycle,
        billing_timing=old.billing_timing,
        total_yen=terms.total_yen,
        billed_to_id=old.billed_to_id,
        commission=old.commission,
        invoice_subject=old.invoice_subject,
        invoice_note=old.invoice_note,
        renews=old,
        created_by=by,
    )
    if terms.total_yen is None:
        new.fees.create(starts_on=terms.starts_on, monthly_yen=terms.monthly_yen, created_by=by)
    return new


def _copy_placement(original: Placement, *, code: str, contract: Contract, by: User | None) -> None:
    agreed = contract.status == Contract.Status.ACTIVE
    copy = Placement.objects.create(
        code=code,
        contract=contract,
        primary_school_id=original.primary_school_id,
        loop_id=original.loop_id,
        creative=_last_creative(original),
        status=Placement.Status.CONFIRMED if agreed else Placement.Status.HELD,
        starts_on=contract.starts_on,
        ends_on=contract.ends_on,
        seconds=original.seconds,
        display_order=original.display_order,
        created_by=by,
    )
    # A school that refused the ad has not changed its mind because the contract was renewed.
    Veto.objects.bulk_create(
        Veto(placement=copy, school_id=veto.school_id, reason=veto.reason, created_by=by)
        for veto in original.vetoes.all()
    )


def _last_creative(placement: Placement) -> Creative | None:
    """What it will be showing when it ends. A revoked creative can never be shown again."""
    in_order = [placement.creative, *(swap.creative for swap in placement.swaps.all())]
    usable = [each for each in in_order if each and each.status != Creative.Status.REVOKED]
    return usable[-1] if usable else None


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
        terms = (self.contract.ends_on, self.contract.total_yen, fees)
        shown = (self.last_day, self.at_once, terms, placements, schools)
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
    Swap.objects.filter(placement__contract=contract, due_on__gt=last_day).delete()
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
