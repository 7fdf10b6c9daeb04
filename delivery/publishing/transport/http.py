"""Reaches a receiver over HTTP."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
from django.db import connection
from django.utils.translation import gettext as _

from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.transport.base import Reply, Transport, read_retry_after, redact

# A send and the probe after it fit twice over in the default lease of 120 seconds.
TIMEOUT_SECONDS = 30.0
MAX_ANSWER_BYTES = 64 * 1024 * 1024

_API_PATH = "/api/partner"


class InsideTransactionError(RuntimeError):
    """A slow receiver must never keep a database lock held."""


class HttpTransport(Transport):
    """Gives each request a connection of its own, and one deadline.

    A server may hang up just after refusing a batch. On that connection the probe would fail too,
    and one bad item would pass for an outage.

    httpx times each read, not the request, so an answer that drips could outlast a lease. Only
    its async client can be stopped at a deadline; that runs in a thread of its own, to stay clear
    of any event loop that the caller has.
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
        self._client = httpx.AsyncClient(
            base_url=url.rstrip("/").removesuffix(_API_PATH) + _API_PATH,
            headers=_headers(key),
            follow_redirects=False,
            limits=httpx.Limits(max_keepalive_connections=0),
            timeout=None,  # noqa: S113 - _exchange sets one deadline for the whole request
        )
        self._loop = asyncio.new_event_loop()
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="signage")

    def close(self) -> None:
        if not self._loop.is_closed():
            for last_step in (self._client.aclose(), self._loop.shutdown_asyncgens()):
                self._thread.submit(self._loop.run_until_complete, last_step).result()
            self._thread.shutdown()
            self._loop.close()

    def _request(self, method: str, endpoint: str, *, content: bytes) -> Reply:
        if connection.in_atomic_block:
            raise InsideTransactionError("Call the receiver outside any database transaction.")
        exchange = self._exchange(self._build(method, endpoint, content=content))
        try:
            return self._thread.submit(self._loop.run_until_complete, exchange).result()
        except TimeoutError:
            detail = _("The receiver did not finish answering within %(seconds)g seconds.")
            raise RequestFailedError("timeout", detail % {"seconds": self._timeout}) from None
        except (httpx.HTTPError, OSError) as error:
            # Not chained: the library's own message may quote a header.
            raise RequestFailedError("no_connection", self._describe(error)) from None

    def _build(self, method: str, endpoint: str, *, content: bytes) -> httpx.Request:
        if method == "GET":
            return self._client.build_request(method, f"{endpoint}?{content.decode()}")
        headers = {"Content-Type": "application/json"}
        return self._client.build_request(method, endpoint, content=content, headers=headers)

    async def _exchange(self, request: httpx.Request) -> Reply:
        async with asyncio.timeout(self._timeout):
            response = await self._client.send(request, stream=True)
            try:
                body = await self._read(response)
            finally:
                await response.aclose()
        retry_after = read_retry_after(response.headers.get("Retry-After", ""))
        reply = Reply(
            status=response.status_code, body=body, retry_after=retry_after, key=self._key
        )
        if response.is_success and len(body) > self._max_answer_bytes:
            cause = _("it is longer than %(limit)d bytes.") % {"limit": self._max_answer_bytes}
            raise reply.unreadable(cause)
        return reply

    async def _read(self, response: httpx.Response) -> bytes:
        """Stop just past the limit. Raw bytes, so that a small answer cannot inflate."""
        body = bytearray()
        async for chunk in response.aiter_raw():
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
