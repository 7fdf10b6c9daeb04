"""Reads the receiver's ledger a page at a time, and proves that it was read whole."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.utils.translation import gettext as _

from delivery.protocol import LedgerPage, LedgerRow, LedgerTotal
from delivery.publishing.transport import Transport

PAGE_ROWS = 2000
_MAX_EMPTY_PAGES = 20
_LONGEST_AD_SECONDS = 300

# A send changes at most the rows at the schools that it can name. Bookings are never deleted
# once on air, so today's are all that any earlier revision named.
_ROWS_TOUCHED = """
    WITH sent AS (
        SELECT DISTINCT key::uuid AS id FROM delivery_outboxitem
        WHERE kind = 'ad' AND (
            state = 'sending'
            OR id IN (SELECT item_id FROM delivery_attempt WHERE made_at >= %(since)s)
        )
    )
    SELECT count(*) FROM (
        SELECT placement_id, signage_id FROM portal_booking WHERE signage_id IS NOT NULL
        UNION SELECT placement_id, signage_id FROM delivery_adremoval
    ) named
    WHERE placement_id IN (SELECT id FROM sent)
    AND (%(all)s OR placement_id = ANY (%(ids)s::uuid[]))
"""


class InconsistentLedgerError(Exception):
    """The ledger contradicts itself. It may have been changing, so another read is worth a try."""


class Held(NamedTuple):
    placement_id: UUID
    rows: list[LedgerRow]


def stream_held(transport: Transport, placement_ids: Sequence[UUID] = ()) -> Iterator[Held]:
    """By placement id. Trust nothing of it until it has ended without raising."""
    rows = _Reading(transport, placement_ids).rows()
    for placement_id, group in groupby(rows, key=lambda row: row.ad.portal_placement_id):
        yield Held(placement_id, list(group))


class _Reading:
    def __init__(self, transport: Transport, placement_ids: Sequence[UUID]) -> None:
        self.transport = transport
        self.placement_ids = placement_ids
        self.read = LedgerTotal(count=0, seconds=0)
        self.last = (-1, -1)
        with connection.cursor() as cursor:  # Attempts go by the database's clock.
            cursor.execute("SELECT clock_timestamp()")
            (self.began_at,) = cursor.fetchone()

    def rows(self) -> Iterator[LedgerRow]:
        page = self._page(after=None)
        if (total := page.total) is None:
            raise InconsistentLedgerError(_("Its first page gives no total."))
        empty_pages = 0
        while True:
            self._count(page.rows)
            # Checked as soon as there are too many, so that an endless list ends.
            if page.next is None or self.read.count > total.count:
                self._check_against(total)
            yield from page.rows
            if page.next is None:
                return
            empty_pages = 0 if page.rows else empty_pages + 1
            if empty_pages > _MAX_EMPTY_PAGES:
                raise InconsistentLedgerError(_("It keeps giving empty pages."))
            page = self._page(after=page.next)

    def _page(self, *, after: str | None) -> LedgerPage:
        return self.transport.read_ledger(
            after=after, limit=PAGE_ROWS, placement_ids=self.placement_ids
        )

    def _count(self, rows: Sequence[LedgerRow]) -> None:
        asked_for = set(self.placement_ids)
        for row in rows:
            place = (row.ad.portal_placement_id.int, row.ad.v2_school_id.int)
            if place <= self.last:
                raise InconsistentLedgerError(_("It repeats rows, or gives them out of order."))
            if asked_for and row.ad.portal_placement_id not in asked_for:
                raise InconsistentLedgerError(_("It gives placements that were not asked for."))
            self.last = place
        self.read.count += len(rows)
        self.read.seconds += sum(row.ad.duration_sec for row in rows)

    def _check_against(self, total: LedgerTotal) -> None:
        """The total is as of the first page. Only what was sent since can explain a gap."""
        if self.read == total:
            return
        touched = self._rows_touched()
        if (
            abs(self.read.count - total.count) <= touched
            and abs(self.read.seconds - total.seconds) <= touched * _LONGEST_AD_SECONDS
        ):
            return
        message = _(
            "Its total says %(count)d ads and %(seconds)d seconds, but its pages hold "
            "%(read_count)d ads and %(read_seconds)d seconds."
        )
        read = {"read_count": self.read.count, "read_seconds": self.read.seconds}
        raise InconsistentLedgerError(message % (total.model_dump() | read))

    def _rows_touched(self) -> int:
        scope: dict[str, Any] = {"all": not self.placement_ids, "ids": list(self.placement_ids)}
        with connection.cursor() as cursor:
            cursor.execute(_ROWS_TOUCHED, scope | {"since": self.began_at})
            return int(cursor.fetchone()[0])
