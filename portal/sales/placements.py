"""Whether and where a placement runs: its hold, its advertiser's pause, and schools left out."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple, TypeVar

from django.db import connection
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.models import Advertiser, Booking, Contract, Placement, School, User, Veto
from portal.models.booking_rule import pairs_sql
from portal.models.placements import RUNNING, PlacementQuerySet, WithdrawalReason

M = TypeVar("M", bound=Model)

_LEFT_OUT = f"""
    SELECT school_id, left_out_because FROM ({pairs_sql(scope="placement_id = %(id)s")}) pair
    WHERE booking_id IS NULL AND left_out_because IS NOT NULL
"""  # noqa: S608


def confirm_holds(placements: QuerySet[Placement]) -> BulkResult[Placement]:
    held = Q(status=Placement.Status.HELD)
    return _switch(
        placements, held, to=Placement.Status.CONFIRMED, otherwise=_("It is not on hold.")
    )


def pause_advertisers(advertisers: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
    active = Q(status=Advertiser.Status.ACTIVE)
    return _switch(
        advertisers, active, to=Advertiser.Status.PAUSED, otherwise=_("It is already paused.")
    )


def resume_advertisers(advertisers: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
    paused = Q(status=Advertiser.Status.PAUSED)
    return _switch(
        advertisers, paused, to=Advertiser.Status.ACTIVE, otherwise=_("It is not paused.")
    )


def _switch(rows: QuerySet[M], able: Q, *, to: str, otherwise: str) -> BulkResult[M]:
    with rebooking():
        result = BulkResult.among(rows.all(), done=set(rows.filter(able)), otherwise=otherwise)
        rows.filter(able).update(status=to)
    return result


def cancel_expired_holds(*, today: date) -> list[str]:
    """Returns their codes. Their seconds were free from midnight already."""
    expired = Placement.objects.filter(status=Placement.Status.HELD, held_until__lt=today)
    with rebooking():
        codes = list(expired.values_list("code", flat=True))
        release(expired)
    return codes


def release(placements: QuerySet[Placement]) -> None:
    """Unlike a placement that was called off, these can be booked again in one step."""
    with rebooking():
        running = placements.filter(status__in=RUNNING)
        running.update(status=Placement.Status.CANCELLED, was_released=True)


def lapsed_holds(contract: Contract, *, today: date) -> PlacementQuerySet:
    """Also those that the daily run has not come to yet."""
    lapsed = Q(was_released=True) | Q(status=Placement.Status.HELD, held_until__lt=today)
    return Placement.objects.filter(lapsed, contract=contract).exclude(ends_on__lt=today)


def book_again(contracts: QuerySet[Contract], *, today: date) -> BulkResult[Contract]:
    """Holds a draft's lapsed holds anew, and confirms an active contract's."""
    result = BulkResult[Contract]()
    with rebooking():
        for contract in contracts.all():
            lapsed, is_draft = (
                lapsed_holds(contract, today=today),
                contract.status == Contract.Status.DRAFT,
            )
            status = Placement.Status.HELD if is_draft else Placement.Status.CONFIRMED
            if contract.status == Contract.Status.ENDED:
                result.add(contract, obstacle=_("It has ended."))
            else:
                booked = lapsed.update(status=status, held_until=None)
                result.add(
                    contract, obstacle=None if booked else _("None of its holds has lapsed.")
                )
    return result


def activate(contracts: QuerySet[Contract], *, today: date) -> BulkResult[Contract]:
    """Makes drafts active and confirms their holds, so that neither is forgotten."""
    result = BulkResult[Contract]()
    with rebooking():
        for contract in contracts.all():
            if contract.status != Contract.Status.DRAFT:
                result.add(contract, obstacle=_("It is not a draft."))
            elif lapsed_holds(contract, today=today).exists():
                result.add(contract, obstacle=_("Its holds have lapsed. Book them again first."))
            elif contract.placements.exists() and not is_booked(contract):
                result.add(contract, obstacle=_("It is booked at no school, and would be billed."))
            else:
                result.add(contract, obstacle=obstacle_of_overlap(contract))
        agreed = Contract.objects.filter(pk__in=[each.pk for each in result.done])
        agreed.update(status=Contract.Status.ACTIVE)
        confirm_holds(Placement.objects.filter(contract__in=agreed))
    return result


def is_booked(contract: Contract) -> bool:
    return Booking.objects.live().filter(placement__contract=contract).exists()


def obstacle_of_overlap(draft: Contract) -> str:
    """While a renewal's offer lay declined, its contract may have been extended into it."""
    before = draft.renews
    if before is None or (before.ends_on and before.ends_on < draft.starts_on):
        return ""
    return _("It overlaps contract %(code)s, which it renews. Make it start later.") % {
        "code": before.code
    }


def warnings_on_activating(contract: Contract, *, today: date) -> Iterator[str]:
    """For a contract whose status alone is changed, in its form or by a sheet."""
    lapsed = list(lapsed_holds(contract, today=today))
    if lapsed:
        yield _(
            "The holds of %(codes)s have lapsed, so they are not booked. "
            "Choose “Book again” on the contract's page."
        ) % {"codes": name_some(lapsed)}
    if held := list(
        contract.placements.filter(status=Placement.Status.HELD, held_until__gte=today)
    ):
        yield _("%(codes)s: still only held. Confirm the hold, or it will lapse.") % {
            "codes": name_some(held)
        }


def choose_schools(placement: Placement, schools: Iterable[School], *, by: User | None) -> None:
    """Make these the placement's own schools. Call it inside `rebooking()`."""
    placement.schools.set(schools, through_defaults={"created_by": by})


class LeftOut(NamedTuple):
    """A school that a placement aims at, but is not booked at."""

    school: School
    because: WithdrawalReason
    veto: Veto | None


def left_out_of(placement: Placement) -> list[LeftOut]:
    with connection.cursor() as cursor:
        cursor.execute(_LEFT_OUT, {"id": placement.pk, "today": timezone.localdate()})
        reasons = dict(cursor.fetchall())
    vetoes = {veto.school_id: veto for veto in placement.vetoes.all()}
    return [
        LeftOut(school, WithdrawalReason(reasons[school.pk]), vetoes.get(school.pk))
        for school in School.objects.filter(pk__in=reasons)
    ]
