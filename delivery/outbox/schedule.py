"""How long to wait before trying again."""

import random

from django.conf import settings

# A destination that is back should not stay paused for the day-long waits that items get.
LONGEST_PROBE_WAIT = 15 * 60.0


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
