"""What can come of a try, for one item or for a whole request, and when the next try is."""

import random
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from delivery.models.outbox import AttemptResult

# A destination that is back should not stay paused for the day-long waits that items get.
LONGEST_PROBE_WAIT = 15 * 60.0


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: AttemptResult
    reason: str = ""
    detail: str = ""
    # Kept with the attempt, for people to read.
    request: str = ""
    # Kept with the item, for its handler to read.
    facts: dict[str, Any] | None = None
    # The shortest wait before the next try, in seconds.
    wait: float = 0.0


def sent(*, detail: str = "", request: str = "", facts: dict[str, Any] | None = None) -> Outcome:
    return Outcome(result=AttemptResult.SENT, detail=detail, request=request, facts=facts)


def needless(why: str) -> Outcome:
    """Overtaken by events while it waited, so nothing was sent."""
    return Outcome(result=AttemptResult.SUPERSEDED, detail=why)


def retry(reason: str, detail: str, *, request: str = "", wait: float = 0.0) -> Outcome:
    """Spends an attempt. The item is dead when the schedule runs out."""
    return Outcome(
        result=AttemptResult.FAILED, reason=reason, detail=detail, request=request, wait=wait
    )


def dead(
    reason: str, detail: str, *, request: str = "", facts: dict[str, Any] | None = None
) -> Outcome:
    return Outcome(
        result=AttemptResult.DEAD, reason=reason, detail=detail, request=request, facts=facts
    )


def postpone(reason: str, detail: str, *, request: str = "", wait: float = 0.0) -> Outcome:
    """The item is not at fault, so it spends no attempt."""
    return Outcome(
        result=AttemptResult.POSTPONED, reason=reason, detail=detail, request=request, wait=wait
    )


class RequestFailedError(Exception):
    """The worker answers this with a probe, to learn whether the items or the destination failed.

    `permanent` applies to an item that fails alone while the destination is up. `throttled` means
    that the destination asked for a pause, of `retry_after` seconds if it said how long.
    """

    def __init__(
        self,
        reason: str,
        detail: str,
        *,
        permanent: bool = False,
        throttled: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.permanent = permanent
        self.throttled = throttled
        self.retry_after = retry_after


class BatchTooLargeError(Exception):
    """These items do not fit in one request. Never raised for a single item."""


def wait_after(attempts_used: int) -> float | None:
    """Seconds until an item's next try, or None when the schedule has run out."""
    waits: list[float] = settings.OUTBOX_RETRY_SECONDS
    return _with_jitter(waits[attempts_used - 1]) if attempts_used <= len(waits) else None


def probe_wait_after(failures: int) -> float:
    """Probing never gives up."""
    waits: list[float] = settings.OUTBOX_RETRY_SECONDS
    wait = waits[min(failures, len(waits)) - 1]
    return _with_jitter(min(wait, max(waits[0], LONGEST_PROBE_WAIT)))


def _with_jitter(seconds: float) -> float:
    return seconds * random.uniform(1.0, 1.2)  # noqa: S311
