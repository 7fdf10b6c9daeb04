from delivery.models.monitoring import Alert, AlertRecipient, DailyRun, Heartbeat
from delivery.models.outbox import Attempt, Destination, Intervention, OutboxItem
from delivery.models.platform import PlatformAd, PlatformContract
from delivery.models.publications import (
    AdRemoval,
    Confirmation,
    LastPlay,
    Publication,
    RemoteScreen,
)
from delivery.models.reconciliation import DefaultOwner, Finding, FindingNote, Run, Sighting
from delivery.publishing import triggers  # noqa: F401 (declares proxy models)

__all__ = [
    "AdRemoval",
    "Alert",
    "AlertRecipient",
    "Attempt",
    "Confirmation",
    "DailyRun",
    "DefaultOwner",
    "Destination",
    "Finding",
    "FindingNote",
    "Heartbeat",
    "Intervention",
    "LastPlay",
    "OutboxItem",
    "PlatformAd",
    "PlatformContract",
    "Publication",
    "RemoteScreen",
    "Run",
    "Sighting",
]
