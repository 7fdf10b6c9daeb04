"""Setting a month's school-days beside what the screens counted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.invoicing.calendar import last_day
from billing.models import DarkDay, MissedDay, Outage
from billing.plays.underdelivery.sold import Sold, SoldMonth
from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import ScreenContact
from delivery.publishing.transport import Transport, open_transport
from delivery.reconciliation.base import Progress, UnreadableError
from delivery.schools.screens import days_lost_in_restores

# With fewer, "most schools" says nothing of a holiday.
FEWEST_FOR_A_HOLIDAY = 3

# By the receiver's id of a school, the days on which each of its screens was added and revoked.
Watched = dict[UUID | None, list[tuple[date, date]]]


class SchoolDay(NamedTuple):
    placement_id: UUID
    school_id: int
    day: date


@dataclass
class PlayedMonth:
    """Part of a month. A day is judged once it is over, if the school had a screen all day."""

    month: date
    sold: list[Sold] = field(default_factory=list)
    played: set[SchoolDay] = field(default_factory=set)
    missed: set[SchoolDay] = field(default_factory=set)
    # Or whose counts were lost in a restore.
    without_screen: int = 0
    # Each school and day with any play at all, judged or not.
    lit: set[tuple[int, date]] = field(default_factory=set)


@dataclass
class Shortfall:
    """What is kept of a month once its parts are compared: the totals, and what went wrong."""

    month: date
    # None for all of them.
    contracts: Collection[UUID] | None = None
    # Both by contract, for those that missed a day.
    missed: dict[UUID, set[SchoolDay]] = field(default_factory=dict)
    booked: dict[UUID, Counter[date]] = field(default_factory=dict)
    # Played after all, though a proposal stands for them.
    late: set[SchoolDay] = field(default_factory=set)
    lit: dict[date, set[int]] = field(default_factory=lambda: defaultdict(set))
    # Each school and day with nothing played, and whether most schools shared it.
    dark: dict[tuple[int, date], bool] = field(default_factory=dict)
    placements_played: set[UUID] = field(default_factory=set)
    played: int = 0
    without_screen: int = 0

    def add(self, part: PlayedMonth) -> None:
        contract_of = {s.booking.placement_id: s.booking.placement.contract_id for s in part.sold}
        for each in part.missed:
            self.missed.setdefault(contract_of[each.placement_id], set()).add(each)
        for sold in part.sold:
            if (contract := contract_of[sold.booking.placement_id]) in self.missed:
                self.booked.setdefault(contract, Counter()).update(sold.booked)
        for school, day in part.lit:
            self.lit[day].add(school)
        proposed = MissedDay.objects.filter(placement__in=contract_of, proposal__month=self.month)
        self.late |= days_of(proposed) & part.played
        self.placements_played |= {each.placement_id for each in part.played}
        self.played += len(part.played)
        self.without_screen += part.without_screen

    def all_missed(self) -> Iterator[SchoolDay]:
        return (each for days in self.missed.values() for each in days)

    def find_dark_days(self) -> None:
        """Only all the contracts together can show one. For some, the last such look holds."""
        if self.contracts is not None:
            stored = self._stored().values_list("school", "day", "is_widespread")
            self.dark = {(s, day): wide for s, day, wide in stored if s not in self.lit[day]}
            return
        dark = {(s, day) for _placement, s, day in self.all_missed() if s not in self.lit[day]}
        schools = Counter(day for _school, day in dark)
        self.dark = {
            (school, day): schools[day] >= max(FEWEST_FOR_A_HOLIDAY, len(self.lit[day]) + 1)
            for school, day in dark
        }

    def store_dark_days(self) -> None:
        if self.contracts is None:
            self._stored().delete()
            DarkDay.objects.bulk_create(
                DarkDay(school_id=school, day=day, is_widespread=wide)
                for (school, day), wide in self.dark.items()
            )

    def maybe_holidays(self) -> set[tuple[int, date]]:
        """The schools and days that earn no credit until someone says that there was school."""
        outages = set(Outage.objects.values_list("day", flat=True))
        return {pair for pair, wide in self.dark.items() if wide and pair[1] not in outages}

    def _stored(self) -> QuerySet[DarkDay]:
        return DarkDay.objects.filter(day__range=(self.month, last_day(self.month)))


def days_of(rows: QuerySet[MissedDay]) -> set[SchoolDay]:
    return {SchoolDay(*row) for row in rows.values_list("placement_id", "school_id", "day")}


@contextmanager
def reading_plays() -> Iterator[Transport]:
    try:
        with open_transport() as transport:
            yield transport
    except RequestFailedError as error:
        message = _(
            "The receiver's plays could not be read whole. %(cause)s "
            "Try again, and if it stays so, tell whoever runs the receiver."
        )
        raise UnreadableError(message % {"cause": error.detail}) from error


def find_shortfall(
    transport: Transport,
    month: date,
    *,
    watched: Watched,
    today: date,
    contracts: Collection[UUID] | None = None,
    progress: Progress = lambda rows: None,
) -> Shortfall:
    shortfall = Shortfall(month, contracts)
    for sold in SoldMonth(month, contracts=contracts).in_parts():
        shortfall.add(compare_part(transport, month, sold, watched=watched, today=today))
        progress(len(sold))
    shortfall.find_dark_days()
    return shortfall


def compare_part(
    transport: Transport, month: date, sold: list[Sold], *, watched: Watched, today: date
) -> PlayedMonth:
    ids = sorted({each.booking.placement_id for each in sold})
    counted: Mapping[Any, set[date]] = transport.read_days_played(
        first_day=month, last_day=last_day(month), placement_ids=ids
    )
    compared, lost = PlayedMonth(month, sold), days_lost_in_restores()
    for each in sold:
        booking = each.booking
        days = counted.get((booking.placement_id, booking.signage_id), set())
        compared.lit.update((booking.school_id, day) for day in days)
        for day in (day for day in each.on_air if day < today):
            school_day = SchoolDay(booking.placement_id, booking.school_id, day)
            if day in days:
                compared.played.add(school_day)
            elif day not in lost and any(
                made < day < revoked for made, revoked in watched[booking.signage_id]
            ):
                compared.missed.add(school_day)
            else:
                compared.without_screen += 1
    return compared


def watched_spans(screens: Sequence[ScreenContact]) -> Watched:
    spans: Watched = defaultdict(list)
    for screen in screens:
        revoked = timezone.localdate(screen.revoked_at) if screen.revoked_at else date.max
        spans[screen.school_id].append((timezone.localdate(screen.created_at), revoked))
    return spans
