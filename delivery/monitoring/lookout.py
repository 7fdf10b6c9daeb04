"""What a worker does between batches: show that it is alive, and review the alerts."""

import socket
import time
from dataclasses import dataclass, field

from django.db.models.functions import Now

from delivery.models import Heartbeat
from delivery.monitoring.alerts import review_alerts

BEAT_SECONDS = 15.0
REVIEW_SECONDS = 60.0


@dataclass
class Lookout:
    _beat_at: float = 0.0
    # Not at once: a worker that has just started is about to mend much of what it would report.
    _review_at: float = field(default_factory=lambda: time.monotonic() + REVIEW_SECONDS)

    def tick(self) -> None:
        """Costs nothing unless something has fallen due."""
        now = time.monotonic()
        if now >= self._beat_at:
            beat()
            self._beat_at = now + BEAT_SECONDS
        if now >= self._review_at:
            self._review_at = now + REVIEW_SECONDS
            review_alerts()


def beat() -> None:
    Heartbeat.objects.update_or_create(host=socket.gethostname(), defaults={"seen_at": Now()})
