"""Renewing a contract. Each copied placement remembers its original, and keeps following it."""

import calendar
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.models import Contract, Creative, Placement, Swap, User, Veto
from portal.models.placements import OFFERED, PlacementQuerySet
from portal.sales.contracts import free_contract_code, free_placement_codes, total_price
from portal.sales.placements import choose_schools

_DAY = timedelta(days=1)
IN_REVIEW = (Creative.Status.DRAFT, Creative.Status.SUBMITTED)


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
    # The last day of those holds. None for the usual 14 days.
    held_until: date | None = None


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
        code=free_contract_code(stem, starts_on=starts_on),
        starts_on=starts_on,
        ends_on=_as_long_again(contract.starts_on, starts_on) - _DAY,
        monthly_yen=fee.monthly_yen if fee else 0,
        agreed=False,
        total_yen=_total_to_the_end(contract),
    )


def _total_to_the_end(contract: Contract) -> int | None:
    total = total_price(contract)
    return total.before(contract.ends_on + _DAY) if total and contract.ends_on else None


def _as_long_again(first: date, following: date) -> date:
    """The day after the next period. A period of whole months is counted in months."""
    if first.day != following.day:
        return following + (following - first)
    months = (following.year - first.year) * 12 + following.month - first.month
    year, month = divmod(following.year * 12 + following.month - 1 + months, 12)
    return date(year, month + 1, min(following.day, calendar.monthrange(year, month + 1)[1]))


def renewable_placements(contract: Contract) -> PlacementQuerySet:
    return Placement.objects.filter(contract=contract).exclude(status=Placement.Status.CANCELLED)


def placements_to_the_end(contract: Contract) -> PlacementQuerySet:
    return renewable_placements(contract).filter(ends_on=F("contract__ends_on"))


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
        originals = chosen.with_names().prefetch_related("swaps__creative", "vetoes")
        for original, code in zip(originals, free_placement_codes(new), strict=False):
            _copy_placement(original, code=code, contract=new, terms=terms, by=by)
    return new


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


def _copy_placement(
    original: Placement, *, code: str, contract: Contract, terms: Terms, by: User | None
) -> None:
    creative, swaps = creatives_carried_on(original)
    copy = Placement.objects.create(
        code=code,
        contract=contract,
        renews=original,
        primary_school_id=original.primary_school_id,
        loop_id=original.loop_id,
        creative=creative,
        status=Placement.Status.CONFIRMED if terms.agreed else Placement.Status.HELD,
        held_until=terms.held_until,
        starts_on=contract.starts_on,
        ends_on=contract.ends_on,
        seconds=original.seconds,
        display_order=original.display_order,
        created_by=by,
    )
    choose_schools(copy, original.schools.all(), by=by)
    Swap.objects.bulk_create(
        Swap(placement=copy, creative=swap.creative, due_on=swap.due_on, created_by=by)
        for swap in swaps
    )
    # A school that refused the ad has not changed its mind because the contract was renewed.
    Veto.objects.bulk_create(
        Veto(placement=copy, school_id=veto.school_id, reason=veto.reason, created_by=by)
        for veto in original.vetoes.all()
    )


def creatives_carried_on(placement: Placement) -> tuple[Creative | None, list[Swap]]:
    """The last approved one that it is to show, and the swaps after that which review may allow."""
    creative = placement.creative
    if creative and creative.status == Creative.Status.REVOKED:
        creative = None
    waiting: list[Swap] = []
    for swap in placement.swaps.all():
        if swap.creative.status == Creative.Status.APPROVED:
            creative, waiting = swap.creative, []
        elif swap.creative.status in IN_REVIEW:
            waiting.append(swap)
    return creative, waiting


def renewals_of(placements: Iterable[Placement]) -> PlacementQuerySet:
    """Their copies that have not ended, and the copies of those."""
    found, ids = [], [each.pk for each in placements]
    while ids := list(Placement.objects.filter(renews__in=ids).values_list("pk", flat=True)):
        found += ids
    return Placement.objects.filter(pk__in=found).filter(OFFERED)


def renewals_with_another_creative(placement: Placement) -> list[Placement]:
    """Those that would go back to an ad which this placement no longer ends with."""
    creative, _waiting = creatives_carried_on(placement)
    if creative is None:
        return []
    shown_before = placement.events.values("creative")  # type: ignore[attr-defined]
    stale = renewals_of([placement]).filter(Q(creative=None) | Q(creative__in=shown_before))
    return list(stale.exclude(creative=creative).filter(swaps=None).select_related("creative"))


def lift_vetoes(vetoes: QuerySet[Veto]) -> list[Placement]:
    """Also on the renewals, which got them from here. Returns those renewals."""
    with rebooking():
        copies = [
            copy
            for veto in vetoes.select_related("placement")
            for copy in Veto.objects.filter(
                placement__in=renewals_of([veto.placement]), school=veto.school_id
            )
        ]
        Veto.objects.filter(pk__in=[each.pk for each in (*vetoes, *copies)]).delete()
    return [copy.placement for copy in copies]
