"""One request at a time for a placement, since the platform keeps whichever arrives last.

A turn is a row and not a lock, so it outlives a worker that dies with its request on the way. A
request that gets no answer may land after any later one, so later ones are repeated until it is
too late for that. All times are the database's.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from delivery.models import PlatformAd
from delivery.outbox.dispatch import SHARE_OF_LEASE
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.kimiterrace.answers import REFUSALS, Stored
from portal.outside import deadline

if TYPE_CHECKING:
    from delivery.publishing.transport.kimiterrace import PlatformTransport

# In leases, so by default a minute and ten minutes after the request that got no answer.
FOLLOW_UPS = (0.5, 5)

# A turn that ran out was that of a worker that died, and its request got no answer.
_TAKE = """
    INSERT INTO delivery_platformad AS ad (placement_id, busy_until)
    VALUES (%s, now() + %s * interval '1 second')
    ON CONFLICT (placement_id) DO UPDATE SET
        busy_until = EXCLUDED.busy_until, unanswered_at = GREATEST(ad.unanswered_at, ad.busy_until)
    WHERE ad.busy_until IS NULL OR ad.busy_until <= now()
    RETURNING now(), busy_until, unanswered_at, schools::text[], may_play, xmax = 0
"""


class BusyError(Exception):
    """Another request for this placement is under way."""


@dataclass
class Turn:
    placement_id: str
    began_at: datetime
    ends_at: datetime
    unanswered_at: datetime | None
    schools: list[str]
    may_play: bool
    is_first: bool
    has_stored: bool = False
    # Its holder ends it, in the commit that records what it stored.
    is_kept: bool = False
    # Of its own requests, those that got no answer.
    unanswered: int = 0

    @property
    def follow_up_at(self) -> datetime | None:
        """When to repeat what this turn stores, while an earlier request could still undo it."""
        if not (since := self.ends_at if self.unanswered else self.unanswered_at):
            return None
        lease = timedelta(seconds=settings.OUTBOX_LEASE_SECONDS)
        moments = (since + lease * leases for leases in FOLLOW_UPS)
        return next((moment for moment in moments if moment > self.began_at), None)

    def store(
        self,
        transport: "PlatformTransport",
        request: str,
        *,
        schools: Collection[str],
        playing_on: date | None,
    ) -> Stored:
        """Notes the worst that may come of the request, sends it, and then what did come of it."""
        before = self.schools, self.may_play
        self._note({*self.schools, *schools}, self.may_play or bool(playing_on), playing_on)
        self.unanswered += 1
        try:
            stored = transport.store(request.encode())
        except RequestFailedError as failure:
            if failure.permanent or failure.throttled or failure.reason in REFUSALS:
                self.unanswered -= 1
                self._note(*before)
            raise
        self.unanswered -= 1
        if stored.applied.ads == len(schools):
            self.has_stored = True
            if not self.follow_up_at:
                self._note(schools, bool(playing_on))
        return stored

    def end(self) -> None:
        self._row().update(busy_until=None, **({"unanswered_at": Now()} if self.unanswered else {}))

    def _note(self, schools: Collection[str], may_play: bool, day: date | None = None) -> None:
        self.schools, self.may_play = sorted(schools), may_play
        put_up = {"put_up_on": day} if day else {}
        self._row().update(schools=self.schools, may_play=may_play, **put_up)

    def _row(self) -> QuerySet[PlatformAd]:
        return PlatformAd.objects.filter(pk=UUID(self.placement_id), busy_until=self.ends_at)


@contextmanager
def taking_turn(placement_id: str) -> Iterator[Turn]:
    """Raises BusyError. Read what to send inside it, so that later requests say later things."""
    seconds = settings.OUTBOX_LEASE_SECONDS * SHARE_OF_LEASE
    with deadline(seconds):  # First, so that it ends before the turn does.
        with connection.cursor() as cursor:
            cursor.execute(_TAKE, [placement_id, seconds])
            if not (row := cursor.fetchone()):
                raise BusyError
        turn = Turn(placement_id, *row)
        try:
            yield turn
        finally:
            if not turn.is_kept:
                turn.end()
