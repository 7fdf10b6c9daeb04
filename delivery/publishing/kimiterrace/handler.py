"""Ads as a kind of outbox item, when the receiver is the kimiterrace platform."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Confirmation, OutboxItem, PlatformContract
from delivery.models.outbox import AttemptResult, Priority
from delivery.outbox import outcomes
from delivery.outbox.dispatch import blame
from delivery.outbox.handlers import Settled
from delivery.outbox.outcomes import Outcome, RequestFailedError
from delivery.protocol import Reason
from delivery.publishing.causes import OVER_LIMIT
from delivery.publishing.handler import AdHandler, held_back_by
from delivery.publishing.kimiterrace import requests, timers
from delivery.publishing.kimiterrace.answers import CONFLICT, Stored
from delivery.publishing.kimiterrace.turns import BusyError, Turn, taking_turn
from delivery.publishing.payload import (
    LookupFailedError,
    OnAir,
    Payload,
    build_payload,
    read_snapshot,
)
from delivery.publishing.results import WRONG_AD_COUNT, Confirmed, confirmed
from delivery.publishing.standing import with_standing
from delivery.publishing.transport import open_platform
from portal.models import Booking, Placement
from portal.models.consents import may_show
from portal.project.signage import MOST_SCHOOLS, is_kimiterrace
from portal.sales.standing import Standing

if TYPE_CHECKING:
    from delivery.publishing.transport.kimiterrace import PlatformTransport

BUSY_WAIT_SECONDS = 1.0


def for_the_protocol() -> AdHandler:
    return PlatformAdHandler() if is_kimiterrace() else AdHandler()


class PlatformAdHandler(AdHandler):
    batch_size = 1
    _unrecorded: Turn | None = None

    @cached_property
    def transport(self) -> "PlatformTransport":
        return open_platform()

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            try:
                with taking_turn(str(UUID(item.key))) as turn:
                    outcome = self._in_turn(item, turn)
                    if isinstance(outcome, Confirmed):
                        # Or a later turn could take the ad down, and this then confirm it as up.
                        turn.is_kept, self._unrecorded = True, turn
            except BusyError:
                busy = _("It waits for the answer to an earlier request of this placement's.")
                outcome = outcomes.postpone("", busy, wait=BUSY_WAIT_SECONDS)
            yield item, outcome

    def recorded(self, settled: Sequence[Settled]) -> None:
        super().recorded(settled)
        if turn := self._unrecorded:
            self._unrecorded = None
            turn.end()

    def _in_turn(self, item: OutboxItem, turn: Turn) -> Outcome:
        placement, today = turn.placement_id, timezone.localdate()
        if turn.is_first:  # What was confirmed before was another receiver's.
            _confirmation(placement).update(schools=[], ads=0, seconds=0)
        try:
            snapshot = read_snapshot([placement])
        except LookupFailedError as error:
            return held_back_by(error)
        payload = build_payload(placement, item_id=str(item.pk), snapshot=snapshot, today=today)
        has_begun = timers.has_begun(placement, payload, today=today)
        # Before the ad goes up, so that it is never up with nothing to end it.
        timers.set_midnight(placement, payload, today=today)
        sending = Sending(self.transport, turn, payload, today)
        if requests.should_play(payload, today):
            outcome = sending.put_up(snapshot.on_air[placement], is_retry=item.attempts_used > 0)
        else:
            outcome = sending.take_down(is_asked_for=has_begun and _is_urgent(item))
        # An item that is tried again is its own follow-up.
        if turn.has_stored and turn.follow_up_at and outcome.result is not AttemptResult.FAILED:
            timers.set_follow_up(placement, turn.follow_up_at)
        return outcome


@dataclass
class Sending:
    """One turn's requests. Each method raises RequestFailedError, for the probe to judge."""

    transport: "PlatformTransport"
    turn: Turn
    payload: Payload
    today: date

    def put_up(self, placement: OnAir, *, is_retry: bool) -> Outcome:
        try:
            outcome = self._put_up_or_remove(placement, is_retry=is_retry)
        except RequestFailedError as failure:
            failure.detail = self._with_where_it_stands(failure.detail)
            if self.turn.unanswered:
                self._note_that_it_may_be_up()
            raise
        if isinstance(outcome, Confirmed):
            return outcome
        return replace(outcome, detail=self._with_where_it_stands(outcome.detail))

    def _put_up_or_remove(self, placement: OnAir, *, is_retry: bool) -> Outcome:
        must_remove = self._holds_what_must_go()
        if faults := requests.beyond_limits(self.payload):
            stopped = outcomes.dead(OVER_LIMIT, " ".join(faults))
            return self._take_down_meanwhile(stopped) if must_remove else stopped
        try:
            outcome = self._put_up(placement, must_remove=must_remove)
        except RequestFailedError as failure:
            # One passing failure is no reason to take the ad off its other schools.
            if failure.throttled or not (must_remove and (failure.permanent or is_retry)):
                raise
            return self._take_down_meanwhile(blame(failure))
        is_given_up = outcome.result is AttemptResult.DEAD or is_retry
        if must_remove and is_given_up and not self.turn.has_stored:
            return self._take_down_meanwhile(outcome)
        return outcome

    def take_down(self, *, is_asked_for: bool) -> Outcome:
        payload, turn = self.payload, self.turn
        nowhere = payload._replace(ads=0, seconds=0, shown=(), starts_on=None, ends_on=None)
        may_yet_play = payload.starts_on and (payload.ends_on or self.today) >= self.today
        # It may go with no record of the ad going up, since a restore may have lost that.
        only_waits = may_yet_play and not is_asked_for
        schools = turn.schools or ([] if only_waits else self._every_school()[:1])
        if not schools:
            unsent = _("No school is to show it today, so nothing was sent.")
            done = confirmed(nowhere, detail=unsent)
            return replace(done, result=AttemptResult.SUPERSEDED, request="")
        request, miscount = self._take_down(schools)
        return miscount or confirmed(nowhere, request=request)

    def _put_up(self, placement: OnAir, *, must_remove: bool) -> Outcome:
        shown = set(self.payload.shown)
        targets = shown | _schools_of_contract(placement, today=self.today)
        try:
            return self._store(placement, schools=shown, targets=targets)
        except RequestFailedError as failure:
            if failure.reason != CONFLICT or targets <= (known := self._known_schools()):
                raise
        if shown <= known:  # The unknown school is another placement's trouble.
            return self._store(placement, schools=shown, targets=targets & known)
        stopped = outcomes.dead(Reason.UNKNOWN_SCHOOL, _lacks(shown - known))
        if not (must_remove and (rest := shown & known)):
            return stopped
        self._store(placement, schools=rest, targets=targets & known)
        if not self.turn.has_stored:
            return stopped
        self._confirmation().update(schools=sorted(rest), creative_id=self.payload.creative_id)
        note = _("It was sent to its other schools, so that what had to come down has.")
        return replace(stopped, detail=f"{stopped.detail} {note}")

    def _store(
        self, placement: OnAir, *, schools: Collection[str], targets: Collection[str]
    ) -> Outcome:
        request = requests.putting_up(self.payload, schools=schools, targets=targets)
        stored = self.turn.store(self.transport, request, schools=schools, playing_on=self.today)
        if miscount := _miscount(stored, schools, request):
            return miscount
        _note_contract(placement, stored, school_count=len(targets))
        # With no last day: it plays until it is taken down, and the badges must know that.
        return confirmed(self.payload._replace(ends_on=None), request=request)

    def _take_down(self, schools: Sequence[str]) -> tuple[str, Outcome | None]:
        """Gives the request, and the outcome if it is not known to have worked."""
        try:
            return self._blank_out(schools)
        except RequestFailedError as failure:
            if failure.reason != CONFLICT or set(schools) <= (known := self._known_schools()):
                raise
        # Any school will do, since the ad is deleted at all the others.
        for some in (schools, self._every_school(), sorted(known)[:1]):
            if usable := [school for school in some if school in known]:
                return self._blank_out(usable)
        return "", outcomes.retry(Reason.UNKNOWN_SCHOOL, _lacks(schools))

    def _blank_out(self, schools: Sequence[str]) -> tuple[str, Outcome | None]:
        schools = schools[:MOST_SCHOOLS]
        request = requests.taking_down(self.turn.placement_id, schools=schools)
        stored = self.turn.store(self.transport, request, schools=schools, playing_on=None)
        return request, _miscount(stored, schools, request)

    def _take_down_meanwhile(self, stopped: Outcome) -> Outcome:
        """No request removes one school alone, and a veto matters more than the other schools."""
        _request, unsure = self._take_down(self.turn.schools)
        if unsure:
            return replace(stopped, result=AttemptResult.FAILED)  # Or no one would try again.
        self._confirmation().update(schools=[])
        return stopped

    def _with_where_it_stands(self, detail: str) -> str:
        is_down = self.turn.schools and self._confirmation().filter(schools=[], ads__gt=0).exists()
        note = _("It had to come down somewhere, so it is down at all its schools for now.")
        return f"{detail} {note}".strip() if is_down else detail

    def _note_that_it_may_be_up(self) -> None:
        """With no answer. If it is taken down next, staff must hear that it may still be shown."""
        nothing = {"revision": 0, "ads": 0, "seconds": 0}
        Confirmation.objects.get_or_create(pk=self.turn.placement_id, defaults=nothing)
        self._confirmation().filter(schools=[], ads=0).update(schools=self.turn.schools)

    def _holds_what_must_go(self) -> bool:
        if not self.turn.may_play:
            return False
        bookings = Booking.objects.filter(placement=UUID(self.turn.placement_id))
        unwanted = with_standing(bookings, today=self.today).filter(standing=Standing.STILL_SHOWN)
        return not set(self.turn.schools) <= set(self.payload.shown) or unwanted.exists()

    def _every_school(self) -> list[str]:
        return sorted([*self.payload.shown, *self.payload.removed])

    def _known_schools(self) -> set[str]:
        return {str(school.id) for school in self.transport.read_schools()}

    def _confirmation(self) -> QuerySet[Confirmation]:
        return _confirmation(self.turn.placement_id)


def _confirmation(placement_id: str) -> QuerySet[Confirmation]:
    return Confirmation.objects.filter(pk=UUID(placement_id))


def _is_urgent(item: OutboxItem) -> bool:
    """Or another of the placement's is, which this one would close."""
    waiting = OutboxItem.objects.unfinished().filter(kind=item.kind, key=item.key)
    return waiting.filter(priority=Priority.URGENT).exists()


def _lacks(ids: Collection[str]) -> str:
    detail = _(
        "The receiver's list of schools lacks %(ids)s. Have it added there, or clear that "
        "school's ID at the receiver so that the others get the ad."
    )
    return detail % {"ids": ", ".join(sorted(ids))}


def _miscount(stored: Stored, schools: Collection[str], request: str) -> Outcome | None:
    if stored.applied.ads == len(schools):
        return None
    detail = _("We sent %(ads)s ads, but the receiver says that it stored %(their_ads)s.")
    counts = {"ads": len(schools), "their_ads": stored.applied.ads}
    return outcomes.retry(WRONG_AD_COUNT, detail % counts, request=request)


def _schools_of_contract(placement: OnAir, *, today: date) -> set[str]:
    """Where its placements are to play, since two of them may be on their way at once."""
    running = Placement.objects.on_air().filter(
        contract=UUID(placement.contract_id), starts_on__lte=today
    )
    booked = Booking.objects.live().filter(
        may_show(creative="placement__creative"), placement__in=running, signage_id__isnull=False
    )
    return set(map(str, booked.values_list("signage_id", flat=True)))


def _note_contract(placement: OnAir, stored: Stored, *, school_count: int) -> None:
    contract = PlatformContract(
        contract_id=placement.contract_id,
        advertiser_id=placement.advertiser_id,
        their_advertiser_id=stored.advertiser_id,
        school_count=school_count,
        stored_at=Now(),
    )
    PlatformContract.objects.bulk_create(
        [contract],
        update_conflicts=True,
        unique_fields=["contract_id"],
        update_fields=["advertiser_id", "their_advertiser_id", "school_count", "stored_at"],
    )
