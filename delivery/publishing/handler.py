"""Ads as a kind of outbox item. An item names a placement; its payload is built when it is sent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from delivery import protocol
from delivery.models import OutboxItem, Publication
from delivery.models.outbox import AttemptResult, Priority
from delivery.models.publications import AD
from delivery.outbox import outcomes
from delivery.outbox.causes import ASKED_TO_WAIT, Cause
from delivery.outbox.dispatch import blame
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import BatchTooLargeError, Outcome, RequestFailedError
from delivery.publishing.causes import AD_CAUSES, LOOKUP_FAILED, ad_cause
from delivery.publishing.connect import schools_named_in
from delivery.publishing.payload import (
    LookupFailedError,
    Payload,
    Snapshot,
    build_payload,
    read_snapshot,
)
from delivery.publishing.removals import carried_only_removals, send_removals
from delivery.publishing.results import (
    RECEIVER_AHEAD,
    Confirmed,
    confirm,
    ignored_pause,
    judge,
    other_ads,
)
from delivery.publishing.revisions import outrank_advertiser, republish
from delivery.publishing.transport import DeliveryAnswer, Transport, open_transport
from portal.models import Placement

# About 9 MB of typical ads, well inside the API's limit and the request's time.
MAX_ADS_PER_REQUEST = 20_000
# Even with no waits in the schedule, a struggling database gets a moment.
LOOKUP_RETRY_SECONDS = 0.5


class AdHandler(Handler):
    kind = AD
    label = _("Ad")
    destination = "signage"
    destination_label = _("Signage receiver")
    batch_size = protocol.MAX_ITEMS
    overlaps = True

    @cached_property
    def transport(self) -> Transport:
        return open_transport()

    def close(self) -> None:
        if transport := vars(self).pop("transport", None):
            transport.close()

    def probe(self) -> None:
        if wait := self.transport.probe():
            detail = _("The receiver is up, but asked for a pause of %(seconds)d seconds.")
            raise RequestFailedError(
                ASKED_TO_WAIT, detail % {"seconds": wait}, throttled=True, retry_after=wait
            )

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        revisions: dict[str, list[OutboxItem]] = defaultdict(list)
        for item in sorted(items, key=lambda item: item.revision, reverse=True):
            revisions[str(UUID(item.key))].append(item)
        try:
            snapshot = read_snapshot(revisions.keys())
        except LookupFailedError as error:
            yield from ((item, held_back_by(error)) for item in items)
        else:
            yield from self._deliver(revisions, snapshot)

    def _deliver(
        self, revisions: dict[str, list[OutboxItem]], snapshot: Snapshot
    ) -> Iterator[Settled]:
        """One send a placement, however many of its revisions wait."""
        if len(revisions) > 1 and sum(map(len, snapshot.schools.values())) > MAX_ADS_PER_REQUEST:
            raise BatchTooLargeError
        today = timezone.localdate()
        payloads = {
            placement: build_payload(placement, item_id=str(new.pk), snapshot=snapshot, today=today)
            for placement, (new, *_older) in revisions.items()
        }
        try:
            answer = self.transport.deliver([each.body.encode() for each in payloads.values()])
        except RequestFailedError as failure:
            (placement, payload), *others = payloads.items()
            if others or failure.throttled or not _takes_down(payload, revisions[placement]):
                raise
            try:
                [rows] = self.transport.read_ads([UUID(placement)]).values()
            except RequestFailedError:
                raise failure from None
            stopped = blame(failure)
            if (outcome := self._settle(placement, payload, stopped, rows)) is stopped:
                raise  # For the probe to say whose fault it is.
            yield from _each(revisions[placement], outcome)
        else:
            yield from self._read_answer(answer, payloads, revisions)

    def _read_answer(
        self,
        answer: DeliveryAnswer,
        payloads: dict[str, Payload],
        revisions: dict[str, list[OutboxItem]],
    ) -> Iterator[Settled]:
        results = defaultdict(list)
        for result in answer.results:
            results[result.item_id].append(result)
        in_doubt: dict[str, Outcome] = {}
        for placement, payload in payloads.items():
            issued = partial(_highest_issued, placement)
            outcome = judge(payload, results[payload.item_id], highest_issued=issued)
            if _needs_the_ledger(payload, outcome, revisions[placement]):
                in_doubt[placement] = outcome
            elif answer.retry_after is not None and outcome.result is AttemptResult.FAILED:
                yield from _each(
                    revisions[placement], replace(outcome, result=AttemptResult.POSTPONED)
                )
            else:
                yield from _each(revisions[placement], outcome)
        if answer.retry_after is not None:
            detail = gettext("The receiver answered, and asked for a pause.")
            raise RequestFailedError(
                "http_429", detail, throttled=True, retry_after=answer.retry_after
            )
        try:
            held = self.transport.read_ads([UUID(placement) for placement in in_doubt])
        except RequestFailedError:
            for placement, outcome in in_doubt.items():
                # An accepted pause has its own result, and the daily reconciliation reads it back.
                if isinstance(outcome, Confirmed) and not outcome.was_duplicate:
                    yield from _each(revisions[placement], outcome)
            raise
        for placement, outcome in in_doubt.items():
            settled = self._settle(placement, payloads[placement], outcome, held[UUID(placement)])
            yield from _each(revisions[placement], settled)

    def _settle(
        self, placement: str, payload: Payload, outcome: Outcome, rows: list[protocol.LedgerRow]
    ) -> Outcome:
        """What the ledger makes of an outcome. If the item stops, its removals go alone."""
        if isinstance(outcome, Confirmed):
            wrong = other_ads(payload, rows) if outcome.was_duplicate else None
            if not (wrong := wrong or ignored_pause(payload, rows)):
                return outcome
            if wrong.reason == RECEIVER_AHEAD and carried_only_removals(
                placement, payload.revision
            ):
                republish({UUID(placement): payload.revision})
            outcome = wrong
        if _highest_issued(placement) > payload.revision:  # What must come down may have changed.
            return outcomes.postpone("", gettext("It goes again, as a later revision."))
        return send_removals(placement, payload, outcome, rows=rows, transport=self.transport)

    def recorded(self, settled: Sequence[Settled]) -> None:
        confirm(settled)

    def replaying(self, items: Sequence[OutboxItem]) -> None:
        facts = {UUID(item.key): item.facts for item in items if item.facts}
        held = {
            key: each["receiver_revision"]
            for key, each in facts.items()
            if "receiver_revision" in each
        }
        if held:
            republish(held)
        ignored = [key for key, each in facts.items() if "advertiser_version" in each]
        for placement in Placement.objects.filter(pk__in=ignored).select_related("contract"):
            version = facts[placement.pk]["advertiser_version"]
            outrank_advertiser(placement.contract.advertiser_id, held_version=version)

    def causes(self) -> dict[str, Cause]:
        return AD_CAUSES

    def cause(self, reason: str) -> Cause:
        return ad_cause(reason)

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        placements = Placement.objects.in_bulk({UUID(item.key) for item in items})
        named = schools_named_in([item.detail for item in items])
        return {
            item.pk: Subject(placements[UUID(item.key)], related=schools)
            for item, schools in zip(items, named, strict=True)
            if UUID(item.key) in placements
        }


def held_back_by(error: LookupFailedError) -> Outcome:
    return outcomes.retry(error.lookup + LOOKUP_FAILED, str(error), wait=LOOKUP_RETRY_SECONDS)


def _takes_down(payload: Payload, items: Sequence[OutboxItem]) -> bool:
    return bool(payload.removed or payload.paused) or any(
        item.priority == Priority.URGENT for item in items
    )


def _needs_the_ledger(payload: Payload, outcome: Outcome, items: Sequence[OutboxItem]) -> bool:
    if isinstance(outcome, Confirmed):
        return outcome.was_duplicate or (payload.paused and payload.ads > 0)
    return outcome.result is not AttemptResult.SENT and _takes_down(payload, items)


def _highest_issued(placement_id: str) -> int:
    return Publication.objects.get(pk=UUID(placement_id)).revision


def _each(items: Sequence[OutboxItem], outcome: Outcome) -> Iterator[Settled]:
    """The newest revision's item has the outcome. The older ones went with it."""
    newest, *older = items
    yield newest, outcome
    for item in older:
        is_sent = outcome.result is AttemptResult.SENT
        yield item, outcomes.needless("") if is_sent else replace(outcome, request="")
