from delivery.models.outbox import Attempt, Destination, Intervention, OutboxItem
from delivery.models.publications import Confirmation, Publication
from delivery.publishing import triggers  # noqa: F401 (declares proxy models)

__all__ = ["Attempt", "Confirmation", "Destination", "Intervention", "OutboxItem", "Publication"]
