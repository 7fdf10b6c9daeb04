"""Renewing a contract: a new one for the next period, with copies of its placements."""

import calendar
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.models import Contract, Creative, Placement, User, Veto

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
    fee = contract.fees.filter(starts_on__lte=contract.ends_on).latest("starts_on")
    stem = contract.code.removesuffix(f"-{contract.starts_on:%Y%m}")
    return Terms(
        code=f"{stem[:30]}-{starts_on:%Y%m}",
        starts_on=starts_on,
        ends_on=_as_long_again(contract.starts_on, starts_on) - _DAY,
        monthly_yen=fee.monthly_yen,
        agreed=False,
    )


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
    """All or nothing: a placement that would oversell a school refuses the whole renewal."""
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
            _copy(original, code=code, contract=new, by=by)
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
        renews=old,
        created_by=by,
    )
    new.fees.create(starts_on=terms.starts_on, monthly_yen=terms.monthly_yen, created_by=by)
    return new


def _copy(original: Placement, *, code: str, contract: Contract, by: User | None) -> None:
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
