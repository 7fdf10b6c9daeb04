"""What is for sale and at what list price, and the draft contract that a choice of it makes."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.console.display import name_some
from portal.models import (
    Advertiser,
    Booking,
    Contract,
    Creative,
    Loop,
    LoopSchool,
    Placement,
    School,
    User,
    Veto,
)
from portal.models.placements import OFFERED, PlacementQuerySet
from portal.sales.availability import rooms_for_period
from portal.sales.contracts import free_contract_code, free_placement_codes
from portal.sales.cuts import cut_warnings
from portal.sales.placements import choose_schools, left_out_of
from portal.sales.prices import months_in
from portal.schools.loops import only_ours

LIST_PRICE_SECONDS = 15


class CannotOfferError(Exception):
    """Nothing was made. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Slot:
    """An ad's length and period."""

    starts_on: date
    ends_on: date
    seconds: int

    def price(self, list_price_yen: int | None, *, monthly: bool) -> int | None:
        if list_price_yen is None:
            return None
        months = 1 if monthly else months_in(self.starts_on, self.ends_on)
        return int(list_price_yen * Fraction(self.seconds, LIST_PRICE_SECONDS) * months)


@dataclass(frozen=True)
class Place:
    """A loop or a school, with the schools in it that take ads."""

    record: Loop | School
    schools: list[School]
    # At its fullest school. None where no school has its seconds for sale yet.
    free: int | None

    @property
    def key(self) -> str:
        return str(self.record.pk)

    @property
    def is_loop(self) -> bool:
        return isinstance(self.record, Loop)

    @cached_property
    def list_price_yen(self) -> int | None:
        """A loop with no price of its own costs what its schools do together."""
        if self.record.list_price_yen is not None:
            return self.record.list_price_yen
        prices = [each.list_price_yen for each in self.schools]
        return None if None in prices or not prices else sum(filter(None, prices))

    @property
    def prefectures(self) -> set[int]:
        return {each.prefecture for each in self._listed if each.prefecture}

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self._listed}

    @property
    def _listed(self) -> list[School]:
        return [self.record] if isinstance(self.record, School) else self.schools

    @property
    def stops_on(self) -> date:
        return min((each.stops_on for each in self.schools), default=date.max)


def places_for_sale(slot: Slot, *, today: date, for_contract: UUID | None = None) -> list[Place]:
    """Loops first. One that is closed by the first day is there too, with no schools."""
    ours = Q(pk__in=only_ours(School.objects.all())) | Q(rotation_seconds__isnull=False)
    schools = [each for each in School.objects.filter(ours) if each.takes_ads(on=today)]
    rooms = rooms_for_period(
        schools,
        starts_on=slot.starts_on,
        ends_on=slot.ends_on,
        today=today,
        for_contract=for_contract,
    )
    members: dict[Loop | School, list[int]] = {loop: [] for loop in Loop.objects.all()}
    by_id = {loop.pk: ids for loop, ids in members.items()}
    for loop_id, school_id in LoopSchool.objects.filter(loop__in=by_id).values_list(
        "loop", "school"
    ):
        by_id[loop_id].append(school_id)
    members |= {school: [school.pk] for school in schools}
    places = []
    for record, ids in members.items():
        own = [rooms[pk] for pk in ids if pk in rooms]
        free = min((room.free for room in own if room.free is not None), default=None)
        places.append(Place(record, [room.school for room in own], free))
    return places


def list_total(places: Collection[Place], slot: Slot, *, monthly: bool) -> int | None:
    """None if one of them has no list price."""
    prices = [slot.price(place.list_price_yen, monthly=monthly) for place in places]
    return None if None in prices else sum(filter(None, prices))


def without_repeats(places: Collection[Place]) -> list[Place]:
    """A school in a chosen loop is sold with it, and not again by itself."""
    looped = {school for place in places if place.is_loop for school in place.schools}
    return [place for place in places if place.record not in looped]


def free_advertiser_code() -> str:
    taken = Advertiser.objects.filter(code__regex=r"^A[0-9]{1,9}$").values_list("code", flat=True)
    return f"A{max((int(code[1:]) for code in taken), default=0) + 1:04}"


def only_approved_creative(advertiser: Advertiser) -> Creative | None:
    """Of several, a guess could put the wrong ad on the screens."""
    approved = list(advertiser.creatives.filter(status=Creative.Status.APPROVED)[:2])
    return approved[0] if len(approved) == 1 else None


def offered_placements(contract: Contract) -> PlacementQuerySet:
    return Placement.objects.filter(OFFERED, contract=contract)


def obstacle_to_revising(contract: Contract) -> str:
    """One page has one period, one length and one price."""
    if contract.status != Contract.Status.DRAFT:
        return _("Only a draft's offer can be changed.")
    own = list(offered_placements(contract))
    slots = {(each.starts_on, each.ends_on, each.seconds) for each in own}
    is_plain = (
        contract.ends_on
        and len(slots) < 2
        and all(slot[:2] == (contract.starts_on, contract.ends_on) for slot in slots)
        and sum(each.loop_id is None for each in own) < 2
        and len({each.loop_id for each in own}) == len(own)
        and contract.fees.count() < 2
    )
    if is_plain:
        return ""
    return _(
        "This draft has terms that one page cannot show. Edit the contract and its placements, "
        "then send a new quote."
    )


def draft_offer(
    contract: Contract,
    *,
    slot: Slot,
    places: Collection[Place],
    yen: int,
    monthly: bool,
    held_until: date,
    by: User | None,
) -> Contract:
    """Saves a new or changed draft, holding exactly these places. Raises CannotOfferError."""
    with rebooking():
        if contract._state.adding:
            contract.code = free_contract_code(contract.advertiser.code, starts_on=slot.starts_on)
            contract.created_by = by
        elif obstacle := obstacle_to_revising(Contract.objects.get(pk=contract.pk)):
            raise CannotOfferError(obstacle)
        contract.starts_on, contract.ends_on = slot.starts_on, slot.ends_on
        contract.total_yen = None if monthly else yen
        contract.save()
        contract.fees.all().delete()
        if monthly:
            contract.fees.create(starts_on=slot.starts_on, monthly_yen=yen, created_by=by)
        loose = _hold(contract, slot=slot, places=places, held_until=held_until, by=by)
        # The quote would otherwise charge for a school that can never show the ad.
        if loose and (refusals := left_out_of(loose)):
            raise CannotOfferError(
                " ".join(f"{each.school.name}: {each.because.label}." for each in refusals)
            )
    return contract


def _hold(
    contract: Contract, *, slot: Slot, places: Collection[Place], held_until: date, by: User | None
) -> Placement | None:
    """One placement for each loop, and one for the other schools, which it returns.

    A new one takes over the vetoes and the tie to what is renewed, or a refused ad would be back.
    """
    schools = [place.record for place in places if isinstance(place.record, School)]
    loops: list[UUID | None] = [each.record.pk for each in places if isinstance(each.record, Loop)]
    had = {each.loop_id: each for each in offered_placements(contract)}
    creatives = [each.creative for each in had.values() if each.creative]
    creative = (
        creatives[0] if len(set(creatives)) == 1 else only_approved_creative(contract.advertiser)
    )
    vetoes = {
        each.school_id: each.reason for each in Veto.objects.filter(placement__in=had.values())
    }
    renews = next((each.renews_id for each in had.values() if each.renews_id), None)
    codes, loose = free_placement_codes(contract), None
    for loop_id in [*loops, None] if schools else loops:
        placement = had.pop(loop_id, None) or Placement(
            code=next(codes),
            contract=contract,
            loop_id=loop_id,
            creative=creative,
            renews_id=renews,
            created_by=by,
        )
        placement.starts_on, placement.ends_on = slot.starts_on, slot.ends_on
        placement.seconds, placement.primary_school = slot.seconds, None
        placement.status, placement.held_until = Placement.Status.HELD, held_until
        is_new = placement._state.adding
        placement.save()
        if is_new:
            Veto.objects.bulk_create(
                Veto(placement=placement, school_id=school, reason=reason, created_by=by)
                for school, reason in vetoes.items()
            )
        choose_schools(placement, [] if loop_id else schools, by=by)
        loose = None if loop_id else placement
    Placement.objects.filter(pk__in=[each.pk for each in had.values()]).update(
        status=Placement.Status.CANCELLED, was_released=False
    )
    return loose


def hold_until(contract: Contract, day: date) -> None:
    """Its holds, lapsed ones too, then keep their seconds through this day."""
    with rebooking():
        holds = offered_placements(contract).exclude(status=Placement.Status.CONFIRMED)
        holds.update(status=Placement.Status.HELD, held_until=day)


def doubts_about(contract: Contract) -> Iterator[str]:
    """What a salesperson should know of its ads and schools."""
    yield from cut_warnings(offered_placements(contract).select_related("creative"))
    bookings = Booking.objects.live().filter(placement__contract=contract)
    booked = list(bookings.select_related("school", "placement").order_by("school__code"))
    stopping = {
        each.school.name: None
        for each in booked
        if each.school.stops_on <= (each.placement.ends_on or each.placement.starts_on)
    }
    if stopping:
        yield _(
            "These schools close, or their agreement ends, before its last day: %(schools)s."
        ) % {"schools": name_some(list(stopping))}
    left_out = [each for own in offered_placements(contract) for each in left_out_of(own)]
    if left_out:
        named = name_some([f"{each.school.name} ({each.because.label})" for each in left_out])
        yield _("These schools are left out: %(schools)s.") % {"schools": named}
    times = Counter((each.school, each.placement.starts_on) for each in booked)
    if twice := [school.name for (school, _day), count in times.items() if count > 1]:
        yield _("These schools are booked more than once: %(schools)s.") % {
            "schools": name_some(twice)
        }
