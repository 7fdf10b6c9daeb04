"""What came of one try at one item."""

from dataclasses import dataclass
from typing import Any

from delivery.models.outbox import AttemptResult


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
