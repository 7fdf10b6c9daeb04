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
from delivery.models.outbox import AttemptResult
from delivery.models.publications import AD
from delivery.outbox import outcomes
from delivery.outbox.causes import ASKED_TO_WAIT, Cause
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
from delivery.publishing.results import (
    RECEIVER_AHEAD,
    WRONG_AD_COUNT,
    confirm,
    judge,
    miscount,
    once_miscounted,
)
from delivery.publishing.revisions import republish
from delivery.publishing.transport import Transport, open_transport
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
        if wait := self.transport.deliver([]).retry_after:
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
            reason = error.lookup + LOOKUP_FAILED
            held = outcomes.retry(reason, str(error), wait=LOOKUP_RETRY_SECONDS)
            yield from ((item, held) for item in items)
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
        answer = self.transport.deliver([payload.body.encode() for payload in payloads.values()])
        results = defaultdict(list)
        for result in answer.results:
            results[result.item_id].append(result)
        doubted = once_miscounted(_held_already(payloads, answer.results))
        for placement, (newest, *older) in revisions.items():
            payload = payloads[placement]
            issued = partial(_highest_issued, placement)
            outcome = judge(payload, results[payload.item_id], highest_issued=issued)
            if placement in doubted and outcome.result is AttemptResult.SENT:
                outcome = miscount(placement, payload=payload, transport=self.transport) or outcome
            if answer.retry_after is not None and outcome.result is AttemptResult.FAILED:
                outcome = replace(outcome, result=AttemptResult.POSTPONED)
            yield newest, outcome
            for item in older:
                yield item, _for_older_revision(outcome)
        if answer.retry_after is not None:
            detail = gettext("The receiver answered, and asked for a pause.")
            raise RequestFailedError(
                "http_429", detail, throttled=True, retry_after=answer.retry_after
            )

    def recorded(self, settled: Sequence[Settled]) -> None:
        confirm(settled)

    def replaying(self, items: Sequence[OutboxItem]) -> None:
        held = {
            UUID(item.key): item.facts["receiver_revision"]
            for item in items
            if item.reason in {RECEIVER_AHEAD, WRONG_AD_COUNT} and item.facts
        }
        if held:
            republish(held)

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


def _held_already(
    payloads: dict[str, Payload], results: Sequence[protocol.ItemResult]
) -> list[str]:
    """The placements of which the receiver says that it holds the very revision that was sent."""
    held = {(r.item_id, r.revision) for r in results if r.status == protocol.Status.DUPLICATE}
    return [key for key, sent in payloads.items() if (sent.item_id, sent.revision) in held]


def _highest_issued(placement_id: str) -> int:
    return Publication.objects.get(pk=UUID(placement_id)).revision


def _for_older_revision(outcome: Outcome) -> Outcome:
    if outcome.result is AttemptResult.SENT:
        return Outcome(result=AttemptResult.SUPERSEDED)
    return replace(outcome, request="")
