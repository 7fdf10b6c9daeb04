from http import HTTPStatus

from delivery.publishing.transport_base import Reply, Transport
from delivery.receiver import api


class LocalTransport(Transport):
    """Calls the built-in receiver in process, with the very bytes that HTTP would carry."""

    def close(self) -> None:
        """There is no connection to close."""

    def _request(self, method: str, endpoint: str, *, content: bytes) -> Reply:
        try:
            return Reply(status=HTTPStatus.OK, body=api.answer(method, endpoint, content=content))
        except api.RefusedError as error:
            return Reply(status=error.status.value, body=error.problem_details())
