"""Reaches a receiver over HTTP."""

from contextlib import closing

import httpx
from django.utils.translation import gettext as _

from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.transport.base import Reply, Transport, read_retry_after, redact
from portal.outside import DeadlineError, deadline, forbid_transaction, http_client

TIMEOUT_SECONDS = 30.0
MAX_ANSWER_BYTES = 64 * 1024 * 1024

_API_PATH = "/api/partner"


class HttpTransport(Transport):
    """Gives each request a connection of its own, and one deadline.

    A server may hang up just after refusing a batch. On that connection the probe would fail too,
    and one bad item would pass for an outage.
    """

    def __init__(
        self,
        *,
        url: str,
        key: str,
        timeout: float = TIMEOUT_SECONDS,
        max_answer_bytes: int = MAX_ANSWER_BYTES,
    ) -> None:
        self._key = key
        self._timeout = timeout
        self._max_answer_bytes = max_answer_bytes
        self._client = http_client(
            base_url=url.rstrip("/").removesuffix(_API_PATH) + _API_PATH, headers=_headers(key)
        )

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, endpoint: str, *, content: bytes) -> Reply:
        forbid_transaction()
        try:
            with deadline(self._timeout):
                return self._exchange(self._build(method, endpoint, content=content))
        except DeadlineError as error:
            detail = _("The receiver did not finish answering within %(seconds)g seconds.")
            raise RequestFailedError("timeout", detail % {"seconds": error.seconds}) from None
        except (httpx.HTTPError, OSError) as error:
            # Not chained: the library's own message may quote a header.
            raise RequestFailedError("no_connection", self._describe(error)) from None

    def _build(self, method: str, endpoint: str, *, content: bytes) -> httpx.Request:
        if method == "GET":
            return self._client.build_request(method, f"{endpoint}?{content.decode()}")
        headers = {"Content-Type": "application/json"}
        return self._client.build_request(method, endpoint, content=content, headers=headers)

    def _exchange(self, request: httpx.Request) -> Reply:
        with closing(self._client.send(request, stream=True)) as response:
            body = self._read(response)
        retry_after = read_retry_after(response.headers.get("Retry-After", ""))
        reply = Reply(
            status=response.status_code, body=body, retry_after=retry_after, key=self._key
        )
        if response.is_success and len(body) > self._max_answer_bytes:
            cause = _("it is longer than %(limit)d bytes.") % {"limit": self._max_answer_bytes}
            raise reply.unreadable(cause)
        return reply

    def _read(self, response: httpx.Response) -> bytes:
        """Stop just past the limit. Raw bytes, so that a small answer cannot inflate."""
        body = bytearray()
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > self._max_answer_bytes:
                break
        return bytes(body)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, httpx.LocalProtocolError):
            return _("The request could not be sent. Check SIGNAGE_KEY for stray characters.")
        cause = redact(f"{type(error).__name__}: {error}", key=self._key)
        detail = _("The connection to %(host)s failed (%(cause)s).")
        return detail % {"host": self._client.base_url.netloc.decode(), "cause": cause}


def _headers(key: str) -> dict[bytes, bytes]:
    headers = {b"Accept": b"application/json", b"Accept-Encoding": b"identity"}
    return headers | {b"Authorization": b"Bearer " + key.encode()} if key else headers
