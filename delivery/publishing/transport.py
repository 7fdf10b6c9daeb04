"""The way to the receiver that is in use."""

from django.conf import settings

from delivery.publishing.transport_base import DeliveryAnswer, NotMeasuredError, Transport
from delivery.publishing.transport_http import HttpTransport
from delivery.publishing.transport_local import LocalTransport

__all__ = ["DeliveryAnswer", "NotMeasuredError", "Transport", "open_transport"]


def open_transport() -> Transport:
    """HTTP when SIGNAGE_URL is set, and otherwise the built-in receiver. Close it after use."""
    if settings.SIGNAGE_URL:
        return HttpTransport(url=settings.SIGNAGE_URL, key=settings.SIGNAGE_KEY)
    return LocalTransport()
