"""Sees one claimed batch through to an outcome for every item."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from delivery.models import OutboxItem
from delivery.models.outbox import AttemptResult, Priority
from delivery.outbox import destinations, leases, outcomes
from delivery.outbox.causes import KEEPS_INTERRUPTING, NO_RESULT
from delivery.outbox.handlers import Handler, Settled
from delivery.outbox.outcomes import Outcome, RequestFailedError
from portal.db_errors import Kind, classify
from portal.outside import DeadlineError, deadline

Part = list[OutboxItem]

MAX_INTERRUPTIONS = 5
# What a try may spend on calls to the outside. The rest of the lease is for recording it.
SHARE_OF_LEASE = 0.75


def probe(handler: Handler) -> RequestFailedError | None:
    """Why the destination is down, or None if it is up."""
    try:
        with _within_lease():
            handler.probe()
    except RequestFailedError as failure:
        return failure
    except Exception as error:  # noqa: BLE001 (one broken handler must not stop the others)
        problem = classify(error)
        return RequestFailedError(problem.kind, problem.message)
    return None


@dataclass
class Dispatch:
    """A request that fails as a whole is halved, until the item at fault stands alone."""

    handler: Handler
    sent: int = 0
    paused: bool = False
    _waiting: list[Part] = field(default_factory=list)

    def run(self, items: Part) -> None:
        if items[0].interruptions >= MAX_INTERRUPTIONS:  # By now it is claimed alone.
            detail = _("%(count)d workers in a row took it and recorded nothing.")
            count = {"count": items[0].interruptions}
            self._settle(items, outcomes.dead(KEEPS_INTERRUPTING, detail % count))
            return
        urgent = {item.key for item in items if item.priority == Priority.URGENT}
        if urgent and (rest := [item for item in items if item.key not in urgent]):
            self._waiting.append(rest)  # Later, so that none of them can hold up a takedown.
            items = [item for item in items if item.key in urgent]
        self._try(items)
        while self._waiting:
            held = leases.renew([item for part in self._waiting for item in part])
            if part := [item for item in self._waiting.pop() if item.pk in held]:
                self._try(part)

    def _try(self, part: Part) -> None:
        left = {item.pk: item for item in part}
        settled: list[Settled] = []
        error: Exception | None = None
        try:
            with _within_lease():
                for item, outcome in self.handler.send(part):
                    settled.append((left.pop(item.pk), outcome))
        except Exception as raised:  # noqa: BLE001 (it is recorded against the items, below)
            error = raised
        self._record(settled)
        if error:
            self._recover(list(left.values()), error)
        else:
            silence = outcomes.retry(NO_RESULT, _("The answer had no result for this item."))
            self._settle(list(left.values()), silence)

    def _recover(self, part: Part, error: Exception) -> None:
        keys = list(dict.fromkeys(item.key for item in part))
        if outage := self._outage_behind(error, part):
            self._pause(part, outage)
        elif len(keys) > 1:
            first = set(keys[: len(keys) // 2])
            self._waiting.append([item for item in part if item.key not in first])
            self._waiting.append([item for item in part if item.key in first])
        else:
            self._settle(part, blame(error))

    def _outage_behind(self, error: Exception, part: Part) -> RequestFailedError | None:
        if not isinstance(error, RequestFailedError):
            return None
        if error.throttled:
            return error
        if held := [*part, *(item for waiting in self._waiting for item in waiting)]:
            leases.renew(held)  # The probe may take as long as the send did.
        return probe(self.handler)

    def _pause(self, part: Part, failure: RequestFailedError) -> None:
        destinations.pause(self.handler.destination, failure)
        self.paused = True
        while self._waiting:
            part += self._waiting.pop()
        self._settle(part, outcomes.postpone(failure.reason, failure.detail))

    def _settle(self, part: Part, outcome: Outcome) -> None:
        self._record([(item, outcome) for item in part])

    def _record(self, settled: Sequence[Settled]) -> None:
        if not settled:
            return
        if connection.errors_occurred:  # The send may have lost the connection.
            connection.close_if_unusable_or_obsolete()
        recorded = leases.record(self.handler, settled)
        self.sent += sum(outcome.result is AttemptResult.SENT for _item, outcome in recorded)


@contextmanager
def _within_lease() -> Iterator[None]:
    """Also bounds the calls of a handler that sets no deadline of its own."""
    try:
        with deadline(settings.OUTBOX_LEASE_SECONDS * SHARE_OF_LEASE):
            yield
    except DeadlineError as error:
        raise RequestFailedError("timeout", str(error)) from None


def blame(error: Exception) -> Outcome:
    """The outcome of an item that failed alone, while its destination was up."""
    if isinstance(error, RequestFailedError):
        return (outcomes.dead if error.permanent else outcomes.retry)(error.reason, error.detail)
    problem = classify(error)
    # An unknown fault may pass, or be mended by an upgrade, within the days that retries take.
    hopeful = problem.retry_helps or problem.kind is Kind.UNKNOWN
    return (outcomes.retry if hopeful else outcomes.dead)(problem.kind, problem.message)
