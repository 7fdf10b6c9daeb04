"""The way to the receiver that is in use."""

from http import HTTPStatus
from typing import TYPE_CHECKING

from django.conf import settings

from delivery.publishing.transport.base import DeliveryAnswer, NotMeasuredError, Reply, Transport
from delivery.receiver import api
from portal.project.signage import is_kimiterrace

if TYPE_CHECKING:
    from delivery.publishing.transport.kimiterrace import PlatformTransport

__all__ = [
    "DeliveryAnswer",
    "LocalTransport",
    "NotMeasuredError",
    "Transport",
    "open_platform",
    "open_transport",
]


def open_transport() -> Transport:
    """HTTP when SIGNAGE_URL is set, and otherwise the built-in receiver. Close it after use."""
    if is_kimiterrace():
        return open_platform()
    if settings.SIGNAGE_URL:
        from delivery.publishing.transport.http import HttpTransport

        return HttpTransport(url=settings.SIGNAGE_URL, key=settings.SIGNAGE_KEY)
    return LocalTransport()


def open_platform() -> "PlatformTransport":
    """For code that has found the protocol to be kimiterrace, and needs that platform's routes."""
    from delivery.publishing.transport.kimiterrace import PlatformTransport

    return PlatformTransport(url=settings.SIGNAGE_URL, key=settings.SIGNAGE_KEY)


class LocalTransport(Transport):
    """Calls the built-in receiver in process, with the very bytes that HTTP would carry."""

    def close(self) -> None:
        """There is no connection to close."""

    def _request(self, method: str, endpoint: str, *, content: bytes) -> Reply:
        try:
            return Reply(status=HTTPStatus.OK, body=api.answer(method, endpoint, content=content))
        except api.RefusedError as error:
            return Reply(status=error.status.value, body=error.problem_details())
