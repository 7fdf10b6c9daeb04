"""The evidence of where an ad is: what the receiver confirmed, and what screens reported."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import (
    BigIntegerField,
    BooleanField,
    Case,
    Exists,
    F,
    Func,
    Max,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Cast, Coalesce

from delivery.models import (
    AdRemoval,
    Confirmation,
    Finding,
    LastPlay,
    OutboxItem,
    PlatformAd,
    Publication,
)
from delivery.models.outbox import OutboxItemQuerySet, Priority
from delivery.models.publications import AD
from delivery.publishing.transport import NotMeasuredError, open_transport
from portal.models import Booking, Placement, School
from portal.models.consents import latest_answer, may_show
from portal.models.placements import ON_AIR
from portal.project.signage import is_kimiterrace
from portal.sales.standing import Standing

# Longer than a weekend with its holidays. After that an ad is only known to be at the receiver.
PLAYS_COUNT_FOR = timedelta(days=7)


class _IsAmong(Func):
    template = "COALESCE(%(expressions)s), false)"
    arg_joiner = " = ANY ("
    output_field = BooleanField()


def with_standing(
    bookings: QuerySet[Booking], *, today: date, only: Collection[Standing] = ()
) -> QuerySet[Any]:
    same_ad = {"placement_id": OuterRef("placement"), "signage_id": OuterRef("signage_id")}
    off = {record: ~_has_status(record, status) for record, status in ON_AIR.items()}
    withdrawn = Q(withdrawn_on__isnull=False)
    paused = Q(placement__contract__advertiser__status="paused")
    over = Q(placement__ends_on__lt=today)
    behind = Q(placement__publication__revision__gt=F("confirmed_revision"))
    held = Q(_IsAmong("signage_id", "placement__confirmation__schools"))
    on_its_way = behind & Q(Exists(_items_of("placement").in_flight()))
    missing = ~held
    if is_kimiterrace():
        held, on_its_way, missing = _at_the_platform(held, on_its_way, behind=behind, today=today)
    still_plays = (
        held
        & ~Q(placement__confirmation__ends_on__lt=today)
        & ~(paused & Q(placement__confirmation__paused=True))
    )
    revoked = Q(placement__confirmation__creative__status="revoked")
    put_off = Q(placement__starts_on__gt=today, placement__confirmation__starts_on__lte=today)
    holds_another = Q(placement__confirmation__creative__gt=0) & ~Q(
        placement__confirmation__creative=F("placement__creative")
    )
    unwelcome = Q(may_show=False) | holds_another & Q(may_show_held=False)
    unwanted = reduce(or_, off.values(), withdrawn | paused | over | revoked | put_off | unwelcome)
    booked_again = withdrawn & held & Exists(Booking.objects.live().filter(**same_ad))
    begun = ~Q(placement__confirmation__starts_on__gt=today)
    on_screens = held & begun & ~Q(placement__confirmation__ends_on__lt=today)
    its_creative = Coalesce("placement__confirmation__creative", "placement__creative")
    cases = {
        Standing.STILL_SHOWN: unwanted & still_plays & ~booked_again,
        Standing.WITHDRAWN: withdrawn,
        Standing.PLACEMENT: off["placement"],
        Standing.CONTRACT: off["contract"],
        Standing.NO_CREATIVE: Q(placement__creative=None),
        Standing.REVOKED: Q(placement__creative__status="revoked"),
        Standing.CREATIVE: off["creative"],
        Standing.PERIOD_OVER: over,
        Standing.REFUSED: Q(answer=False),
        Standing.UNANSWERED: Q(may_show=False),
        Standing.PAUSED: paused,
        Standing.NOT_CONNECTED: Q(signage_id=None),
        Standing.ON_ITS_WAY: on_its_way,
        Standing.STOPPED: behind,
        Standing.MISSING: missing,
        Standing.DIFFERENT: Q(placement__confirmation__paused=True)
        | Exists(_findings("different").filter(key=Cast(OuterRef("placement"), TextField()))),
        Standing.STARTS_LATER: Q(placement__starts_on__gt=today),
        Standing.PLAYING: Q(last_played_on__gte=today - PLAYS_COUNT_FOR),
    }
    whens = (When(case, Value(standing.value)) for standing, case in cases.items())
    found = bookings.alias(
        confirmed_revision=Coalesce("placement__confirmation__revision", 0),
        answer=latest_answer(creative="placement__creative"),
        may_show=may_show(creative="placement__creative"),
        may_show_held=may_show(creative="placement__confirmation__creative"),
    ).annotate(
        last_played_on=Subquery(LastPlay.objects.filter(**same_ad).values("played_on")),
        playing_creative=Case(
            When(on_screens & Q(placement__confirmation__paused=False), its_creative),
            output_field=BigIntegerField(),
        ),
        standing=Case(*whens, default=Value(Standing.AT_RECEIVER.value)),
    )
    if only and cases.keys() >= set(only):
        # Its own case is true of each, and rules most out before the earlier ones are tried.
        found = found.filter(reduce(or_, (cases[each] for each in sorted(only))))
    if only and {Standing.STILL_SHOWN, Standing.WITHDRAWN}.isdisjoint(only):
        found = found.filter(~withdrawn)
    return found.filter(standing__in=only) if only else found


def _at_the_platform(held: Q, on_its_way: Q, *, behind: Q, today: date) -> tuple[Q, Q, Q]:
    """Held, on its way and missing, where the receiver is the kimiterrace platform."""
    unlisted = _findings("school_unlisted").filter(key=Cast(OuterRef("school"), TextField()))
    # With no turn, what was confirmed was another receiver's.
    had_a_turn = Exists(PlatformAd.objects.filter(pk=OuterRef("placement")))
    held &= had_a_turn & ~Exists(unlisted)
    # It has no periods, so an ad is kept back from it until its first day.
    kept_back = had_a_turn & Q(placement__confirmation__ads=0)
    is_due = kept_back & ~behind & Q(placement__starts_on__lte=today)
    # A second failure may have taken the whole placement down, for as long as the retries last.
    failing = Exists(_items_of("placement").in_flight().filter(attempts_used__gte=2))
    return held, on_its_way & ~(failing & ~held) | is_due, ~held & ~kept_back


def _has_status(record: str, status: str) -> Q:
    path = "placement" if record == "placement" else f"placement__{record}"
    return Q(**{f"{path}__status": status})


def _findings(kind: str) -> QuerySet[Finding]:
    return Finding.objects.needing_someone().filter(subject="ads", kind=kind)


def _items_of(placement: str) -> OutboxItemQuerySet:
    return OutboxItem.objects.filter(kind=AD, key=Cast(OuterRef(placement), TextField()))


@dataclass(frozen=True)
class LateRemoval:
    placement_id: UUID
    # None if only the receiver knows it.
    placement: Placement | None
    schools: list[str]
    asked_at: datetime
    is_on_its_way: bool


def late_removals(*, today: date) -> list[LateRemoval]:
    """Each ad that someone took down and the receiver is known still to hold, the oldest first."""
    takedowns = _items_of("pk").filter(priority=Priority.URGENT, revision__gt=OuterRef("revision"))
    behind = Publication.objects.filter(pk=OuterRef("pk"), revision__gt=OuterRef("revision"))
    # A reconciliation may also find that an ad has come back, or a pause has been lifted there.
    come_back = [UUID(key) for key in _findings("extra").values_list("key", flat=True)]
    of_paused = Placement.objects.filter(contract__advertiser__status="paused")
    suspects = (
        Confirmation.objects.filter(
            Exists(behind) & Exists(takedowns)
            | Q(pk__in=come_back)
            | Q(pk__in=of_paused, paused=False)
        )
        .exclude(schools=[])
        .annotate(
            asked_at=Coalesce(
                takedowns.order_by("revision").values("created_at")[:1], "confirmed_at"
            ),
            is_on_its_way=Exists(_items_of("pk").in_flight()),
        )
        .order_by("asked_at", "pk")
    )
    if not (held := {each.pk: each for each in suspects}):
        return []
    placements = Placement.objects.select_related("creative", "contract__advertiser").in_bulk(held)
    unwanted = _unwanted(held, placements, today=today)
    schools = School.objects.filter(signage_id__in=set().union(*unwanted.values()))
    names = dict(schools.values_list("signage_id", "name"))
    return [
        LateRemoval(
            placement_id=pk,
            placement=placements.get(pk),
            schools=sorted(names.get(school, str(school)) for school in unwanted[pk]),
            asked_at=each.asked_at,
            is_on_its_way=each.is_on_its_way,
        )
        for pk, each in held.items()
        if unwanted[pk]
    ]


def _unwanted(
    held: Mapping[UUID, Confirmation], placements: Mapping[UUID, Placement], *, today: date
) -> dict[UUID, set[UUID]]:
    """Besides our bookings: extra ads to remove, and any copy of an ad that is off air."""
    schools = defaultdict(set)
    bookings = with_standing(Booking.objects.filter(placement__in=held), today=today)
    strays = {pk: set(each.schools) for pk, each in held.items()}
    for placement, school, standing in bookings.values_list("placement", "signage_id", "standing"):
        strays[placement].discard(school)
        if standing == Standing.STILL_SHOWN:
            schools[placement].add(school)
    removals = AdRemoval.objects.filter(placement_id__in=held)
    for placement, school in removals.values_list("placement_id", "signage_id"):
        schools[placement] |= strays[placement] & {school}
    for pk, placement in placements.items():
        is_over = placement.ends_on is not None and placement.ends_on < today
        if (placement.kept_off_air_by() or is_over) and (held[pk].ends_on or today) >= today:
            schools[pk] |= strays[pk]
    return schools


def note_plays(*, today: date) -> None:
    """Ask the receiver what has played since the last day that is known."""
    known = LastPlay.objects.aggregate(day=Max("played_on"))["day"] or date.min
    first_day = min(max(known, today - PLAYS_COUNT_FOR), today)
    try:
        with open_transport() as transport:
            rows = transport.read_plays(first_day=first_day, last_day=today)
    except NotMeasuredError:  # Its ads are then never called seen playing.
        return
    played = sorted((row.placement_id, row.school_id, row.day) for row in rows if row.plays)
    latest = {(placement, school): day for placement, school, day in played}
    noted = LastPlay.objects.filter(played_on__gte=first_day)
    same = set(noted.values_list("placement_id", "signage_id", "played_on"))
    LastPlay.objects.bulk_create(
        (
            LastPlay(placement_id=placement, signage_id=school, played_on=day)
            for (placement, school), day in latest.items()
            if (placement, school, day) not in same
        ),
        batch_size=1000,
        update_conflicts=True,
        unique_fields=["placement_id", "signage_id"],
        update_fields=["played_on"],
    )
