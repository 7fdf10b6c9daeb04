"""Setting a month's school-days beside what the screens counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.invoicing.calendar import last_day
from billing.plays.underdelivery.sold import Sold, sold_in
from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import MAX_LEDGER_PLACEMENTS, DayPlayed, ScreenContact
from delivery.publishing.transport import Transport, open_transport
from delivery.reconciliation.base import UnreadableError
from portal.models import Contract


class SchoolDay(NamedTuple):
    placement_id: UUID
    school_id: int
    day: date


@dataclass
class PlayedMonth:
    """One month. A day is judged once it is over, and only if the school had a screen all day."""

    month: date
    sold: list[Sold] = field(default_factory=list)
    played: set[SchoolDay] = field(default_factory=set)
    missed: set[SchoolDay] = field(default_factory=set)
    without_screen: int = 0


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


def compare_month(
    transport: Transport,
    month: date,
    *,
    screens: Sequence[ScreenContact],
    today: date,
    contract: Contract | None = None,
) -> PlayedMonth:
    rows = _read_plays(transport, month, contract)
    counted = {(row.placement_id, row.school_id, row.day) for row in rows if row.plays}
    watched = _watched_spans(screens)
    compared = PlayedMonth(
        month, list(sold_in(month, contract_id=contract.pk if contract else None))
    )
    for sold in compared.sold:
        booking = sold.booking
        for day in (day for day in sold.on_air if day < today):
            school_day = SchoolDay(booking.placement_id, booking.school_id, day)
            if (booking.placement_id, booking.signage_id, day) in counted:
                compared.played.add(school_day)
            elif any(made < day < revoked for made, revoked in watched[booking.signage_id]):
                compared.missed.add(school_day)
            else:
                compared.without_screen += 1
    return compared


def _read_plays(transport: Transport, month: date, contract: Contract | None) -> list[DayPlayed]:
    read = partial(transport.read_plays, first_day=month, last_day=last_day(month))
    if contract is None:
        return read()
    ids = list(contract.placements.values_list("pk", flat=True))
    return [
        row
        for start in range(0, len(ids), MAX_LEDGER_PLACEMENTS)
        for row in read(placement_ids=ids[start : start + MAX_LEDGER_PLACEMENTS])
    ]


def _watched_spans(screens: Sequence[ScreenContact]) -> dict[UUID | None, list[tuple[date, date]]]:
    spans: dict[UUID | None, list[tuple[date, date]]] = defaultdict(list)
    for screen in screens:
        revoked = timezone.localdate(screen.revoked_at) if screen.revoked_at else date.max
        spans[screen.school_id].append((timezone.localdate(screen.created_at), revoked))
    return spans
